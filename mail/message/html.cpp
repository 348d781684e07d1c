#include "mail/message/html.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "mail/message/bidi_override.hpp"
#include "mail/message/html_cells.hpp"
#include "mail/message/html_elements.hpp"
#include "mail/message/html_entities.hpp"
#include "mail/message/html_tag.hpp"
#include "mail/message/style_sheet.hpp"

namespace chaff::mail {
namespace {

using ascii::iequals;
using ascii::npos;

// Data beyond these limits adds no useful features.
constexpr std::size_t kMaxLinks = 500;
constexpr std::size_t kMaxTagNames = 64;
constexpr std::size_t kMaxLinkTextBytes = 256;
// Beyond this many elements, selectors match only an element's own tag, not its ancestors or
// siblings.
constexpr std::size_t kMaxElementNodes = 100'000;
// Costs in budget units: visiting one open element, and reparsing one byte.
constexpr std::size_t kElementVisitCost = 2;
constexpr std::size_t kReparseByteCost = 20;
constexpr Colour kLinkColour = 0x0000EE;

struct Element {
  ElementName name;
  Flow flow;
  ComputedStyle computed_style;
  bool is_text_hidden;
  /// A "details" element that is not open, and so displays only its summary.
  bool is_collapsed = false;
  std::size_t variable_count = 0;  // Custom properties defined on it and its ancestors.
  /// Indexes in `element_nodes_` of this element and of its last child so far; 0 for none.
  std::uint32_t node_index = 0;
  std::uint32_t last_child_index = 0;
};

bool is_table_structure(Flow flow) {
  return flow == Flow::table || flow == Flow::row || flow == Flow::cell;
}

// Browsers remove tabs and line breaks anywhere in a URL, and all control characters at its ends.
std::string parse_url_attribute(std::string_view attribute) {
  std::string url;
  append_unescaped(url, ascii::trim(attribute).substr(0, kMaxUrlBytes));
  std::erase_if(url, [](char c) { return c == '\t' || c == '\n' || c == '\r'; });
  return url.erase(
      0, ascii::skip_while(url, 0, [](char c) { return ascii::is_ascii(c) && c <= ' '; }));
}

bool is_relative_url(std::string_view url) {
  return !url.starts_with("//") &&
         ascii::get_byte_or_nul(url, ascii::skip_while(url, 0, ascii::is_alnum)) != ':';
}

// Whether the element is displayed only after a script or user action, or as fallback content.
bool is_hidden_by_default(const Tag& tag) {
  constexpr std::array kHiddenElements{"template"_element, "datalist"_element, "audio"_element,
                                       "video"_element,    "rp"_element,       "defs"_element,
                                       "desc"_element,     "metadata"_element};
  return std::ranges::contains(kHiddenElements, tag.name) ||
         (tag.name == "dialog"_element && !tag.find_attribute("open"));
}

class HtmlTextExtractor {
 public:
  /// Adds style elements to `sheet` as they are parsed, unless `sheet` is already populated.
  HtmlTextExtractor(StyleSheet& sheet, ExceededLimits& limits, WorkBudget& budget)
      : limits_(limits), budget_(budget), sheet_(sheet), has_complete_sheet_(!sheet.empty()) {
    open_elements_.push_back({ElementName::none, Flow::table, {}, false});
    apply_root_styles();
  }

  /// Whether style rules appeared after text that had already been extracted.
  [[nodiscard]] bool has_late_style() const { return has_late_style_; }

  HtmlText extract_text(std::string_view html) {
    text_.visible.reserve(html.size() / 2);
    while (!html.empty()) {
      const std::size_t size = html[0] == '<' ? parse_markup(html, tag_) : 0;
      if (size == 0) {
        const std::string_view text_run = html.substr(0, html.find('<', 1));
        add_text(text_run, open_elements_.back().is_text_hidden);
        html.remove_prefix(text_run.size());
        continue;
      }
      markup_ = html.substr(0, size);
      html.remove_prefix(size);
      if (tag_.name == ElementName::none) continue;
      const Flow flow = get_element_flow(tag_.name);
      if (is_table_structure(flow) && cell_joiner_.process_tag(tag_, flow, text_.visible))
        record_joined_cells();
      if (tag_.is_end_tag) {
        close_element(flow);
      } else {
        open_element(flow);
        if (flow == Flow::raw_text) html.remove_prefix(read_raw_text(html));
      }
    }
    end_link();
    for (Link& link : base_url_.empty() ? std::span<Link>() : text_.links) {
      if (is_relative_url(link.url)) link.url = base_url_;
    }
    return std::move(text_);
  }

 private:
  void add_text(std::string_view text_run, bool is_hidden) {
    if (!is_hidden) {
      set_reversed(open_elements_.back().computed_style.is_reversed());
      const std::size_t start = text_.visible.size();
      append_unescaped(text_.visible, text_run);
      if (is_reversed_)
        std::replace(text_.visible.begin() + static_cast<std::ptrdiff_t>(start),
                     text_.visible.end(), '\n', ' ');
      is_in_hidden_word_ = false;
    } else if (ascii::trim(text_run).empty() && !open_elements_.back().computed_style.is_removed) {
      text_.visible += ' ';  // White space separates words regardless of its colour.
      is_in_hidden_word_ = false;
    } else {
      if (!is_in_hidden_word_) text_.hidden += ' ';
      append_unescaped(text_.hidden, text_run);
      is_in_hidden_word_ = true;
    }
  }

  // Represents bidi override markup by the equivalent Unicode control characters.
  void set_reversed(bool is_reversed) {
    if (std::exchange(is_reversed_, is_reversed) != is_reversed)
      text_.visible += is_reversed ? kRightToLeftOverride : kPopDirectionalFormatting;
  }

  void insert_word_break(const ComputedStyle& computed_style) {
    if (!computed_style.is_removed) set_reversed(false);
    if (!computed_style.is_removed) text_.visible += '\n';
    is_in_hidden_word_ = false;
  }

  std::size_t read_raw_text(std::string_view html) {
    const bool is_script_or_style = tag_.name == "style"_element || tag_.name == "script"_element;
    // Searching for the end of each of many unclosed tags would take quadratic time.
    if (has_unclosed_raw_text_ && !is_script_or_style) return 0;
    std::size_t end = html.find("</");
    while (end != npos && !ascii::istarts_with(html.substr(end + 2), tag_.raw_name)) {
      end = html.find("</", end + 2);
    }
    if (tag_.name == "style"_element && !has_complete_sheet_) {
      sheet_.add_css(html.substr(0, end), tag_.find_attribute("media").value_or(""));
      leading_space_size_ = ascii::skip_while(text_.visible, leading_space_size_, ascii::is_space);
      has_late_style_ =
          has_late_style_ || (!sheet_.empty() && leading_space_size_ < text_.visible.size());
      apply_root_styles();
    }
    if (end != npos) return end;
    if (is_script_or_style) return html.size();
    // Webmail clients drop any other unclosed tag and display the content after it.
    has_unclosed_raw_text_ = true;
    return 0;
  }

  // Every document has html and body elements, even if their tags are omitted.
  void apply_root_styles() {
    ComputedStyle root_style;
    CssVariables root_variables;
    const std::array<ElementNode, 3> elements{
        {{}, {"html"_element}, {.name = "body"_element, .parent_index = 1}}};
    for (std::size_t element_count = 2; element_count <= elements.size() && !sheet_.empty();
         ++element_count) {
      ElementStyle style(root_style);
      sheet_.apply_rules(std::span(elements).first(element_count), {}, root_variables, style);
      root_style = style.compute_style();
    }
    if (open_elements_.back().variable_count == open_elements_.front().variable_count &&
        budget_.try_consume(kElementVisitCost * open_elements_.size())) {
      variables_ = std::move(root_variables);
      for (Element& element : open_elements_) element.variable_count = variables_.size();
    }
    for (Element& element : open_elements_) {
      if (element.name != ElementName::none && element.name != "html"_element) break;
      if (!budget_.try_consume(kElementVisitCost * 4)) break;
      element.computed_style = root_style;
      element.is_text_hidden = root_style.is_text_hidden();
    }
  }

  // Returns the new node's index in `element_nodes_`, or 0 if there is no style sheet.
  std::uint32_t add_element_node() {
    if (sheet_.empty()) return 0;
    Element& parent = open_elements_.back();
    if (element_nodes_.size() > kMaxElementNodes) {
      element_nodes_.pop_back();
      parent.node_index = parent.last_child_index = 0;
    }
    const auto node_index = static_cast<std::uint32_t>(element_nodes_.size());
    const std::uint32_t sibling_position =
        parent.last_child_index == 0 ? 1
                                     : element_nodes_[parent.last_child_index].sibling_position + 1;
    element_nodes_.push_back({tag_.name, tag_.find_attribute("id").value_or(""),
                              tag_.find_attribute("class").value_or(""), markup_, parent.node_index,
                              parent.last_child_index, sibling_position});
    return parent.last_child_index = node_index;
  }

  // Applies the style sources in increasing order of precedence.
  ComputedStyle compute_tag_style(Flow flow) {
    const Element& parent = open_elements_.back();
    variables_.resize(parent.variable_count);
    ComputedStyle inherited = parent.computed_style;
    if (tag_.name == "a"_element) inherited.colour = kLinkColour;
    if (is_hidden_by_default(tag_) || (parent.is_collapsed && tag_.name != "summary"_element))
      inherited.is_removed = true;
    if (tag_.name == "bdo"_element) inherited.has_bidi_override = true;
    if (flow != Flow::in_line) inherited.has_bidi_override = false;
    if (tag_.attributes.empty() && sheet_.empty()) return inherited;
    ElementStyle style(inherited);
    const bool is_font = tag_.name == "font"_element;
    std::string_view inline_style;
    for (const auto& [name, value] : tag_.attributes) {
      if (iequals(name, "style") && inline_style.empty()) inline_style = value;
      if (iequals(name, "bgcolor") || iequals(name, "background"))
        style.set_property(Property::background, value);
      if (iequals(name, "hidden") || iequals(name, "popover"))
        style.set_property(Property::display, "none");
      if (iequals(name, "dir")) style.set_property(Property::direction, value);
      if (is_font && iequals(name, "size")) style.set_property(Property::font_size, "medium");
      if (is_font ? iequals(name, "color") : iequals(name, "text"))
        style.set_property(Property::colour, value);
    }
    std::string normalized_style;
    const auto is_escape_or_comment_char = [](ByteBlock::Vector c) {
      return (c == '&') | (c == '*') | (c == '\\');
    };
    if (find_byte(inline_style, 0, is_escape_or_comment_char) < inline_style.size()) {
      append_unescaped(normalized_style, inline_style);
      inline_style = normalized_style = normalize_css(normalized_style);
    }
    if (!inline_style.empty() || !sheet_.empty())
      sheet_.apply_rules(element_nodes_, inline_style, variables_, style);
    return style.compute_style();
  }

  // Returns the index of the innermost open element that satisfies `is_match`. The search stops at
  // an element that satisfies `is_scope_boundary`.
  template <typename MatchPredicate, typename BoundaryPredicate>
  [[nodiscard]] std::optional<std::size_t> find_open_element(
      MatchPredicate is_match, BoundaryPredicate is_scope_boundary) const {
    for (std::size_t index = open_elements_.size() - 1; index > 0; --index) {
      if (is_match(open_elements_[index])) return index;
      if (is_scope_boundary(open_elements_[index].flow) || !budget_.try_consume(kElementVisitCost))
        break;
    }
    return std::nullopt;
  }

  void close_elements_from(std::size_t first_index) { open_elements_.resize(first_index); }

  // HTML allows omitting the end tags of cells, rows, list items and paragraphs.
  void close_implied_elements(Flow flow) {
    std::optional<std::size_t> implied_index;
    if (flow == Flow::row || flow == Flow::cell) {
      implied_index =
          find_open_element([flow](const Element& element) { return element.flow == flow; },
                            [](Flow open_flow) { return open_flow == Flow::table; });
    } else if (flow == Flow::item || flow == Flow::block || flow == Flow::table) {
      implied_index = find_open_element(
          [&](const Element& element) {
            return element.name == "p"_element || (flow == Flow::item && element.name == tag_.name);
          },
          [](Flow open_flow) { return open_flow != Flow::in_line; });
    }
    if (implied_index) close_elements_from(*implied_index);
  }

  void open_element(Flow flow) {
    close_implied_elements(flow);
    const std::uint32_t node_index = add_element_node();
    const ComputedStyle computed_style = compute_tag_style(flow);
    if (flow != Flow::in_line && flow != Flow::empty && flow != Flow::raw_text)
      insert_word_break(computed_style);
    // In SVG this starts a new line.
    if (tag_.name == "tspan"_element && (tag_.find_attribute("y") || tag_.find_attribute("dy")))
      insert_word_break(computed_style);
    const bool is_text_hidden = computed_style.is_text_hidden();
    if (!is_text_hidden) record_tag_name();
    if (!computed_style.is_removed && !computed_style.is_invisible) record_link();
    if (flow == Flow::separator) add_alt_text(computed_style);
    if (flow == Flow::separator || flow == Flow::empty || flow == Flow::raw_text) return;
    if (open_elements_.size() > kMaxHtmlDepth) {
      limits_.add(Limit::html_depth);
      close_elements_from(kMaxHtmlDepth);
    }
    const bool is_collapsed = tag_.name == "details"_element && !tag_.find_attribute("open");
    open_elements_.push_back({tag_.name, flow, computed_style, is_text_hidden || is_collapsed,
                              is_collapsed, variables_.size(), node_index});
  }

  void close_element(Flow flow) {
    if (tag_.name == "a"_element) end_link();
    const auto start_tag_index =
        find_open_element([this](const Element& element) { return element.name == tag_.name; },
                          [flow](Flow open_flow) {
                            return is_table_structure(flow) ? open_flow == Flow::table
                                                            : is_table_structure(open_flow);
                          });
    if (start_tag_index) {
      if (flow != Flow::in_line) insert_word_break(open_elements_[*start_tag_index].computed_style);
      close_elements_from(*start_tag_index);
    } else if (tag_.name == "p"_element || tag_.name == "br"_element) {
      insert_word_break(
          open_elements_.back().computed_style);  // Browsers ignore any other unmatched end tag.
    }
  }

  // Adds an image's alt text or a submit button's label. An image is visible at any font size.
  void add_alt_text(const ComputedStyle& computed_style) {
    auto alt_text = tag_.find_attribute("alt");
    if (!alt_text && iequals(tag_.find_attribute("type").value_or(""), "submit")) {
      alt_text = tag_.find_attribute("value");
    }
    if (!alt_text || alt_text->empty()) return;
    const auto is_tracking_pixel_size = [this](std::string_view dimension) {
      const std::string_view size = tag_.find_attribute(dimension).value_or("");
      return size == "0" || size == "1";
    };
    add_text(*alt_text, computed_style.is_removed || computed_style.is_invisible ||
                            is_tracking_pixel_size("width") || is_tracking_pixel_size("height"));
    insert_word_break(computed_style);
  }

  void record_tag_name() {
    if (recorded_tag_names_.size() == kMaxTagNames ||
        std::ranges::contains(recorded_tag_names_, tag_.name))
      return;
    recorded_tag_names_.push_back(tag_.name);
    text_.tags.push_back(ascii::to_lower(tag_.raw_name));
  }

  // Records the disguise as a pseudo-tag, so that it becomes a markup feature.
  void record_joined_cells() {
    if (!std::exchange(has_joined_cells_, true)) text_.tags.emplace_back("(word-across-cells)");
  }

  void record_link() {
    const bool is_anchor = tag_.name == "a"_element;
    if (is_anchor) end_link();
    std::optional<std::string_view> url;
    if (is_anchor || tag_.name == "area"_element) url = tag_.find_attribute("href");
    if (is_anchor && !url) url = tag_.find_attribute("xlink:href");
    if (tag_.name == "base"_element && base_url_.empty())
      base_url_ = parse_url_attribute(tag_.find_attribute("href").value_or(""));
    if (tag_.name == "img"_element || tag_.name == "iframe"_element)
      url = tag_.find_attribute("src");
    if (tag_.name == "form"_element) url = tag_.find_attribute("action");
    if (!url || text_.links.size() == kMaxLinks || url->starts_with("data:")) return;
    text_.links.push_back({parse_url_attribute(*url)});
    if (is_anchor) open_link_ = OpenLink{text_.links.size() - 1, text_.visible.size()};
  }

  void end_link() {
    if (!open_link_) return;
    const std::string_view text = std::string_view(text_.visible).substr(open_link_->text_start);
    text_.links[open_link_->index].text = ascii::trim(text).substr(0, kMaxLinkTextBytes);
    open_link_.reset();
  }

  struct OpenLink {
    std::size_t index;
    std::size_t text_start;
  };

  ExceededLimits& limits_;
  WorkBudget& budget_;
  HtmlText text_;
  Tag tag_;
  std::string_view markup_;  // The source text of `tag_`.
  std::string base_url_;
  bool is_reversed_ = false;
  StyleSheet& sheet_;
  bool has_complete_sheet_;
  bool has_late_style_ = false;
  std::size_t leading_space_size_ =
      0;  // Leading white space of the visible text, as scanned so far.
  std::vector<ElementNode> element_nodes_{1};  // Populated only if there is a style sheet.
  CssVariables variables_;
  std::vector<Element> open_elements_;  // The first is the document root, and is never closed.
  std::vector<ElementName> recorded_tag_names_;
  std::optional<OpenLink> open_link_;
  CellJoiner cell_joiner_;
  bool has_joined_cells_ = false;
  bool is_in_hidden_word_ = false;
  bool has_unclosed_raw_text_ = false;
};

}  // namespace

HtmlText extract_html_text(std::string_view html, ExceededLimits& limits, WorkBudget& budget) {
  StyleSheet sheet(budget);
  HtmlTextExtractor extractor(sheet, limits, budget);
  HtmlText text = extractor.extract_text(html);
  if (extractor.has_late_style() && budget.try_consume(html.size() * kReparseByteCost))
    return HtmlTextExtractor(sheet, limits, budget).extract_text(html);
  return text;
}

}  // namespace chaff::mail
