#include "mail/mailbox/corpus_index.hpp"

#include <optional>

#include "base/common/ascii.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/text_file.hpp"

namespace chaff::mailbox {
namespace {

constexpr std::string_view kSeparators = " \t,;";

struct IndexEntry {
  Label label;
  std::string_view path;
};

std::string_view strip_quotes(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::optional<IndexEntry> parse_index_line(std::string_view line) {
  const std::size_t label_end = line.find_first_of(kSeparators);
  const std::size_t path_start = line.find_first_not_of(kSeparators, label_end);
  if (path_start == ascii::npos) return std::nullopt;
  for (const Label label : {Label::spam, Label::ham}) {
    if (ascii::iequals(strip_quotes(line.substr(0, label_end)), to_string(label))) {
      return IndexEntry{label, strip_quotes(line.substr(path_start))};
    }
  }
  return std::nullopt;
}

template <typename Visitor>
void for_each_index_entry(const std::string& list_path, std::string_view text, Visitor visitor) {
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    const std::string_view line = ascii::trim(ascii::consume_until(text, '\n'));
    if (line.find_first_not_of(kSeparators) == ascii::npos || line.starts_with('#')) continue;
    const auto entry = parse_index_line(line);
    if (!entry)
      throw make_line_error(list_path, line_number, R"(expected "spam PATH" or "ham PATH")");
    visitor(*entry);
  }
}

}  // namespace

void for_each_listed_file(const std::string& list_path,
                          const std::function<void(Label, const std::string& path)>& visitor) {
  const std::string text = read_text_file(list_path, {});
  const std::string list_directory = list_path.substr(0, list_path.rfind('/') + 1);
  for_each_index_entry(list_path, text, [](const IndexEntry&) {});
  for_each_index_entry(list_path, text, [&](const IndexEntry& entry) {
    const bool is_absolute = entry.path.starts_with('/');
    // A file named "-" is not standard input here.
    const std::string_view base_directory =
        list_directory.empty() && entry.path == "-" ? "." : list_directory.c_str();
    visitor(entry.label,
            is_absolute ? std::string(entry.path) : join_path(base_directory, entry.path));
  });
}

}  // namespace chaff::mailbox
