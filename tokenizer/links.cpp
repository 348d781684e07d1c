#include "tokenizer/links.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "mail/message/domain.hpp"
#include "tokenizer/hosts.hpp"

namespace chaff::tokenizer {
namespace {

using ascii::npos;

constexpr int kMaxRedirectDepth = 3;
// In budget units.
constexpr std::size_t kUrlByteCost = 10;

const FeatureKind kLinkHostKind("link");
const FeatureKind kLinkTraitKind("link-trait");
const FeatureKind kImpersonatedDomainKind("link-poses-as");

bool is_ip_address(std::string_view host) {
  const std::string_view last_label = get_last_labels(host, 1);
  return host.starts_with('[') || (!last_label.empty() && ascii::is_digit(last_label[0]));
}

// Link text such as "bank.example" names a host, just as "https://bank.example/" does.
std::string extract_host_from_link_text(std::string_view text) {
  if (!text.contains('.') || std::ranges::any_of(text, ascii::is_space)) return {};
  std::string host = extract_host(text);
  if (host.empty()) host = extract_host("//" + std::string(text));
  constexpr auto kFileExtensions = std::to_array<std::string_view>(
      {"pdf", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "csv", "txt", "jpg", "jpeg", "png",
       "gif", "htm", "html", "ics", "zip"});
  const bool is_domain_name = host.contains('.') && !is_ip_address(host) &&
                              !std::ranges::contains(kFileExtensions, get_last_labels(host, 1));
  return is_domain_name ? host : std::string{};
}

// Returns the host of `url`.
std::string add_url_features(std::string_view url, FeatureCollector& collector) {
  std::string host = extract_host(url);
  if (host.empty()) return host;
  if (is_ip_address(host)) {
    collector.add(kLinkTraitKind, "numeric-host");
    collector.add(kLinkHostKind, host);
  } else {
    for (const int label_count : {1, 2, 3})
      collector.add(kLinkHostKind, get_last_labels(host, label_count));
    if (get_last_labels(host, 3).size() < host.size())
      collector.add(kLinkHostKind, mail::get_registrable_domain(host));
  }
  if (!ascii::is_all_ascii(host)) collector.add(kLinkTraitKind, "international-host");
  if (get_authority(url).contains('@') && !ascii::istarts_with(url, "mailto"))
    collector.add(kLinkTraitKind, "user-before-host");
  return host;
}

}  // namespace

void add_link_features(const mail::Link& link, FeatureCollector& collector) {
  std::string destination_host = add_url_features(link.url, collector);
  if (destination_host.empty()) return;
  std::string url = extract_embedded_url(link.url);
  for (int depth = 0; !url.empty() && depth < kMaxRedirectDepth; ++depth) {
    std::string host = add_url_features(url, collector);
    if (!host.empty() && is_redirector(destination_host)) destination_host = std::move(host);
    url = extract_embedded_url(url);
  }
  const std::string displayed_host = extract_host_from_link_text(link.text);
  if (!displayed_host.empty() && displayed_host != destination_host &&
      mail::get_registrable_domain(displayed_host) !=
          mail::get_registrable_domain(destination_host)) {
    collector.add(kLinkTraitKind, "text-names-other-host");
    collector.add(kImpersonatedDomainKind, mail::get_registrable_domain(displayed_host));
  }
}

void add_links_in_text(std::string_view text, FeatureCollector& collector) {
  for (const std::string_view marker : {"://", "www."}) {
    for (std::size_t offset = find_short_substring(text, marker);
         offset != npos && !collector.is_full();
         offset = find_short_substring(text, marker, offset)) {
      const bool is_inside_word =
          offset > 0 && (is_host_character(text[offset - 1]) || text[offset - 1] == '/');
      const std::size_t url_start = marker[0] == ':' ? offset + 1 : offset;
      const std::string_view url = text.substr(url_start, mail::kMaxUrlBytes);
      const std::size_t url_size = find_byte(url, 0, [](ByteBlock::Vector c) {
        return (c == ' ') | ByteBlock::is_in_range(c, '\t', '\r');
      });
      offset = url_start + std::max(marker.size(), get_authority(url).size());
      if ((marker[0] == ':' || !is_inside_word) &&
          collector.get_budget().try_consume(url_size * kUrlByteCost))
        add_link_features({std::string(url.substr(0, url_size)), {}}, collector);
    }
  }
}

}  // namespace chaff::tokenizer
