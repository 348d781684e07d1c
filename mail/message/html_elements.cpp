#include "mail/message/html_elements.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

namespace chaff::mail {

Flow get_element_flow(ElementName name) {
  static const auto flow_by_name = [] {
    boost::unordered_flat_map<ElementName, Flow> table;
    const auto add_elements = [&table](Flow flow, std::string_view names) {
      while (!names.empty())
        table.emplace(encode_element_name(ascii::consume_until(names, ' ')), flow);
    };
    add_elements(
        Flow::block,
        "address article aside blockquote body button caption center details dialog dir div dl "
        "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup html legend "
        "listing main marquee menu nav ol optgroup pre section select summary tbody textarea "
        "tfoot thead ul xmp svg text");
    add_elements(Flow::item, "p li dd dt option");
    add_elements(Flow::table, "table");
    add_elements(Flow::row, "tr");
    add_elements(Flow::cell, "td th");
    add_elements(Flow::separator, "br hr img input embed frame");
    add_elements(Flow::empty,
                 "area base basefont bgsound col head link meta param source track wbr "
                 "path rect circle ellipse line polygon polyline stop use");
    add_elements(Flow::raw_text, "script style title iframe noembed noframes");
    return table;
  }();
  const auto found = flow_by_name.find(name);
  return found == flow_by_name.end() ? Flow::in_line : found->second;
}

}  // namespace chaff::mail
