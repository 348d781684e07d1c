// Fuzzes headers, parameters, encoded words, MIME, the decoders, the tokenizer, and the header
// editing of the delivery hook.

#include "base/common/ascii.hpp"
#include "engine/inference/verdict_fields.hpp"
#include "fuzz.hpp"
#include "mail/message/header_edit.hpp"
#include "mail/message/message_digest.hpp"
#include "tokenizer/tokenizer.hpp"

using namespace chaff;

void fuzz_input(std::string_view bytes) {
  std::vector<tokenizer::FeatureName> feature_names;
  const Features features =
      tokenizer::tokenize_message(bytes, ModelKind::standard, &feature_names).features;
  assert_invariant(feature_names.size() == features.ids.size());
  assert_invariant(features == tokenizer::tokenize_message(bytes, ModelKind::standard).features);
  mail::compute_message_digest(bytes);

  Input input(bytes);
  std::string edited_message;
  mail::copy_with_header_edit(
      input, {{{"X-Chaff", "\x01"}}, inference::is_chaff_field},
      [&edited_message](std::string_view chunk) { edited_message += chunk; });
  if (ascii::ifind(bytes, "x-chaff") != ascii::npos) return;
  const std::size_t field_offset = edited_message.find("X-Chaff: \x01");
  assert_invariant(edited_message.erase(field_offset, edited_message.find('\n', field_offset) + 1 -
                                                          field_offset) == bytes);
}
