#include "tokenizer/structure_features.hpp"

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "tokenizer/characters.hpp"
#include "tokenizer/shapes.hpp"
#include "tokenizer/word_reader.hpp"

namespace chaff::tokenizer {
namespace {

constexpr std::size_t kMaxFileNameBytes = 255;
constexpr std::size_t kMaxExtensionBytes = 8;

void add_folded_feature(const FeatureKind& kind, std::string_view text,
                        FeatureCollector& collector) {
  if (!text.empty())
    collector.add(kind, fold_text(utf8::truncate_to_bytes(text, kMaxWordBytes * 2)));
}

void add_file_name_features(std::string_view name, FeatureCollector& collector) {
  static const FeatureKind word_kind("attachment-name");
  static const FeatureKind extension_kind("attachment-extension");
  name = ascii::trim(name);
  const std::size_t dot_index = name.rfind('.');
  if (dot_index != ascii::npos && name.size() - dot_index - 1 <= kMaxExtensionBytes) {
    add_folded_feature(extension_kind, name.substr(dot_index + 1), collector);
    name = name.substr(0, dot_index);
  }
  std::string stem(utf8::truncate_to_bytes(name, kMaxFileNameBytes));
  std::ranges::replace_if(stem, [](char c) { return c == '_' || c == '.'; }, ' ');
  WordReader reader(stem, collector.get_budget());
  for (Word word; reader.read_word(word);) collector.add(word_kind, word);
}

}  // namespace

void add_markup_features(const mail::Message& message, const MessageContent& content,
                         FeatureCollector& collector) {
  static const FeatureKind type_kind("part-type");
  static const FeatureKind encoding_kind("encoding");
  static const FeatureKind charset_kind("charset");
  static const FeatureKind boundary_kind("boundary-pattern");
  static const FeatureKind tag_kind("tag");

  for (const mail::Part& part : message.parts) {
    add_folded_feature(type_kind, part.type, collector);
    add_folded_feature(encoding_kind, part.encoding, collector);
    add_folded_feature(charset_kind, part.charset, collector);
    if (!part.boundary.empty()) collector.add(boundary_kind, to_identifier_pattern(part.boundary));
  }
  for (const std::string& name : content.tags) add_folded_feature(tag_kind, name, collector);
}

void add_attachment_features(const mail::Message& message, FeatureCollector& collector) {
  static const FeatureKind limit_kind("limit");
  for (const mail::Part& part : message.parts) {
    if (!part.file_name.empty()) add_file_name_features(part.file_name, collector);
  }
  for (const std::string_view name : message.limits.get_names()) collector.add(limit_kind, name);
}

}  // namespace chaff::tokenizer
