#include "mail/document/office.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "base/common/ascii.hpp"
#include "mail/document/document_limits.hpp"
#include "mail/document/zip.hpp"
#include "mail/message/charset.hpp"
#include "mail/message/html.hpp"
#include "mail/message/html_tag.hpp"

namespace chaff::mail {
namespace {

// Maps a relationship's id to its URL, in which character references are not decoded.
using LinkTargets = std::map<std::string_view, std::string_view>;

// A document chooses its own namespace prefixes.
std::string_view get_local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

std::string_view find_local_attribute(const Tag& tag, std::string_view local_name) {
  for (const auto& [name, value] : tag.attributes) {
    if (get_local_name(name) == local_name) return value;
  }
  return {};
}

// Calls `on_tag(tag, is_empty_element)` and `on_text(text)` in document order.
void scan_xml(std::string_view xml, const auto& on_tag, const auto& on_text) {
  constexpr std::string_view kCdataStart = "<![CDATA[";
  constexpr std::string_view kCdataEnd = "]]>";
  Tag tag;
  while (!xml.empty()) {
    std::size_t size = 0;
    if (xml.starts_with(kCdataStart)) {
      const std::size_t end = std::min(xml.find(kCdataEnd), xml.size());
      on_text(xml.substr(kCdataStart.size(), end - kCdataStart.size()));
      size = end + kCdataEnd.size();
    } else if (xml.starts_with('<')) {
      tag.raw_name = {};
      size = std::max<std::size_t>(parse_markup(xml, tag), 1);
      if (!tag.raw_name.empty()) on_tag(tag, xml.substr(0, size).ends_with("/>"));
    } else {
      size = xml.find('<');
      on_text(xml.substr(0, size));
    }
    xml.remove_prefix(std::min(size, xml.size()));
  }
}

LinkTargets parse_relationships(std::string_view xml) {
  LinkTargets targets;
  const auto on_tag = [&](const Tag& tag, bool) {
    if (find_local_attribute(tag, "Type").ends_with("/hyperlink"))
      targets.emplace(find_local_attribute(tag, "Id"), find_local_attribute(tag, "Target"));
  };
  scan_xml(xml, on_tag, [](std::string_view) {});
  return targets;
}

class OfficeHtmlWriter {
 public:
  void convert_word(std::string_view xml, const LinkTargets& targets) {
    bool is_in_text = false;
    const auto on_tag = [&](const Tag& tag, bool is_empty_element) {
      const std::string_view name = get_local_name(tag.raw_name);
      is_in_text = name == "t" && !tag.is_end_tag && !is_empty_element;
      add_word_tag(name, tag, is_empty_element, targets);
    };
    scan_xml(xml, on_tag, [&](std::string_view text) {
      if (!is_in_text) {
        if (is_in_instruction_) instruction_ += text;
        return;
      }
      if (is_run_hidden_) append_markup("<span style=display:none>");
      append_text(text);
      if (is_run_hidden_) append_markup("</span>");
    });
  }

  void convert_open_document(std::string_view xml) {
    constexpr auto kSeparators =
        std::to_array<std::string_view>({"p", "h", "s", "tab", "line-break"});
    const auto on_tag = [&](const Tag& tag, bool is_empty_element) {
      const std::string_view name = get_local_name(tag.raw_name);
      if (name == "a") add_link_tag(tag, is_empty_element, find_local_attribute(tag, "href"));
      if (std::ranges::contains(kSeparators, name)) append_markup(name == "s" ? " " : "<br>");
    };
    scan_xml(xml, on_tag, [&](std::string_view text) { append_text(text); });
  }

  std::string finish(ExceededLimits& limits) && {
    if (is_full()) limits.add(Limit::document);
    return std::move(html_);
  }

 private:
  void add_word_tag(std::string_view name, const Tag& tag, bool is_empty_element,
                    const LinkTargets& targets) {
    is_in_instruction_ = name == "instrText" && !tag.is_end_tag && !is_empty_element;
    if (name == "r") {
      is_run_hidden_ = false;
    } else if (name == "vanish" && !tag.is_end_tag) {
      const std::string_view value = find_local_attribute(tag, "val");
      is_run_hidden_ = value != "0" && value != "false" && value != "off";
    } else if ((name == "p" && tag.is_end_tag) || name == "br" || name == "cr" || name == "tab") {
      append_markup("<br>");
    } else if (name == "hyperlink" || name == "hlinkClick") {
      const auto target = targets.find(find_local_attribute(tag, "id"));
      add_link_tag(tag, is_empty_element, target != targets.end() ? target->second : "");
    } else if (name == "fldChar" || name == "fldSimple") {
      instruction_ += find_local_attribute(tag, "instr");
      add_field_link();
    }
  }

  // A field's instruction, such as HYPERLINK "URL", can be split across runs.
  void add_field_link() {
    std::string_view arguments = ascii::trim(instruction_);
    if (ascii::istarts_with(arguments, "hyperlink ")) {
      ascii::consume_until(arguments, ' ');
      arguments = ascii::strip_prefix(ascii::strip_prefix(ascii::trim(arguments), "\""), "&quot;");
      open_link(arguments.substr(0, std::min(arguments.find('"'), arguments.find("&quot;"))));
      append_markup("</a>");
    }
    instruction_.clear();
  }

  void add_link_tag(const Tag& tag, bool is_empty_element, std::string_view url) {
    if (!tag.is_end_tag && !url.empty()) open_link(url);
    if (tag.is_end_tag || is_empty_element) append_markup("</a>");
  }

  void open_link(std::string_view url) {
    append_markup("<a href=\"");
    append_text(url.substr(0, kMaxUrlBytes));
    append_markup("\">");
  }

  [[nodiscard]] bool is_full() const { return html_.size() >= kMaxDocumentOutputBytes; }

  void append_markup(std::string_view markup) {
    if (!is_full()) html_ += markup;
  }

  // Character references are left for the HTML parser.
  void append_text(std::string_view text) {
    for (const char c : text) {
      if (is_full()) return;
      if (c == '<' || c == '"') {
        html_ += c == '<' ? "&lt;" : "&quot;";
      } else {
        html_ += c;
      }
    }
  }

  std::string html_;
  std::string instruction_;
  bool is_in_instruction_ = false;
  bool is_run_hidden_ = false;
};

// Returns the entry with the shortest matching name, in UTF-8, or an empty string.
std::string read_xml_entry(const std::vector<ZipEntry>& entries, std::string_view name_prefix,
                           std::string_view name_suffix, ExceededLimits& limits) {
  auto entry = entries.end();
  for (auto candidate = entries.begin(); candidate != entries.end(); ++candidate) {
    if (ascii::istarts_with(candidate->name, name_prefix) &&
        candidate->name.ends_with(name_suffix) &&
        (entry == entries.end() || candidate->name.size() < entry->name.size()))
      entry = candidate;
  }
  if (entry == entries.end()) return {};
  ZipContent content = read_zip_entry(*entry, kMaxDocumentXmlBytes);
  if (!content.is_complete) limits.add(Limit::document);
  const bool is_utf16 =
      content.bytes.starts_with("\xff\xfe") || content.bytes.starts_with("\xfe\xff");
  return to_utf8(std::move(content.bytes), is_utf16 ? "utf-16" : "utf-8");
}

}  // namespace

std::string convert_office_to_html(std::string_view archive, ExceededLimits& limits) {
  const std::vector<ZipEntry> entries = list_zip_entries(archive);
  if (entries.empty()) limits.add(Limit::document);
  OfficeHtmlWriter writer;
  // Word for the web names the main part "document2.xml".
  if (const std::string xml = read_xml_entry(entries, "word/document", ".xml", limits);
      !xml.empty()) {
    const std::string relationships =
        read_xml_entry(entries, "word/_rels/document", ".rels", limits);
    writer.convert_word(xml, parse_relationships(relationships));
  } else {
    const std::string content = read_xml_entry(entries, "content.xml", ".xml", limits);
    const auto is_word_part = [](const ZipEntry& entry) {
      return ascii::istarts_with(entry.name, "word/");
    };
    if (content.empty() && std::ranges::any_of(entries, is_word_part)) limits.add(Limit::document);
    writer.convert_open_document(content);
  }
  return std::move(writer).finish(limits);
}

}  // namespace chaff::mail
