#include "tokenizer/hosts.hpp"

#include <libpsl.h>
#include <unicode/bytestream.h>
#include <unicode/idna.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "mail/message/domain.hpp"
#include "mail/message/transfer_encoding.hpp"

namespace chaff::tokenizer {
namespace {

using ascii::npos;

constexpr std::size_t kMaxAuthorityBytes = 1024;

constexpr ascii::ByteSet kHostCharacters([](char c) {
  return ascii::is_alnum(c) || c == '.' || c == '-' || c == '_' || !ascii::is_ascii(c);
});

constexpr auto is_authority_terminator = [](ByteBlock::Vector c) {
  return ByteBlock::is_in_range(c, 0, ' ') | (c == '/') | (c == '\\') | (c == '?') | (c == '#') |
         (c == '<') | (c == '>') | (c == '"');
};

// Decodes redirects that embed the target URL in a vendor-specific encoding.
std::string decode_vendor_redirect(std::string_view path) {
  const auto get_value_after = [path](std::string_view marker) {
    const std::size_t offset = path.find(marker);
    const std::string_view remaining = offset == npos ? "" : path.substr(offset + marker.size());
    return std::string(remaining.substr(0, remaining.find('&')));
  };
  if (path.starts_with("/v2/url?")) {  // Proofpoint
    std::string target_url = get_value_after("u=");
    std::ranges::replace(target_url, '-', '%');
    std::ranges::replace(target_url, '_', '/');
    return mail::decode_percent(target_url);
  }
  if (path.starts_with("/amp/s/")) return "https://" + get_value_after("/amp/s/");        // Google
  return path.starts_with("/ck/a?") ? mail::decode_base64(get_value_after("u=a1")) : "";  // Bing
}

}  // namespace

bool is_host_character(char c) { return kHostCharacters(c); }

std::string_view get_authority(std::string_view url) {
  url = url.substr(0, kMaxAuthorityBytes);
  std::size_t start = ascii::skip_while(url, 0, ascii::is_letter);
  if (ascii::get_byte_or_nul(url, start) == ':') {
    const std::string_view scheme = url.substr(0, start++);
    const bool has_host = ascii::istarts_with(scheme, "http") || ascii::iequals(scheme, "mailto") ||
                          url.substr(start).starts_with("//");
    if (!has_host) return {};
  } else if (url.starts_with("//") || ascii::istarts_with(url, "www.")) {
    start = 0;
  } else {
    return {};
  }
  start = ascii::skip_while(url, start, [](char c) { return c == '/' || c == '\\'; });
  return url.substr(start, find_byte(url, start, is_authority_terminator) - start);
}

std::string_view get_last_labels(std::string_view host, int label_count) {
  std::size_t dot_index = host.size();
  while (label_count-- > 0 && dot_index != npos)
    dot_index = dot_index == 0 ? npos : host.rfind('.', dot_index - 1);
  return host.substr(dot_index + 1);
}

std::string extract_host(std::string_view url) {
  std::string_view authority = get_authority(url);
  authority.remove_prefix(authority.rfind('@') + 1);
  if (authority.starts_with('['))
    return ascii::to_lower(authority.substr(0, authority.find(']') + 1));
  const std::string host = mail::decode_percent(authority);
  return mail::normalize_host(
      std::string_view(host).substr(0, ascii::skip_while(host, 0, kHostCharacters)));
}

std::string extract_embedded_url(std::string_view url) {
  const std::string_view authority = get_authority(url);
  if (authority.empty()) return {};
  const std::string_view path =
      url.substr(static_cast<std::size_t>(authority.data() - url.data()) + authority.size());
  if (std::string vendor_target = decode_vendor_redirect(path); !vendor_target.empty())
    return vendor_target;
  for (std::size_t offset = 0; (offset = find_short_substring(path, "http", offset)) != npos;
       ++offset) {
    const std::string_view remaining = ascii::strip_prefix(path.substr(offset + 4), "s");
    if (!remaining.starts_with(":/") && !remaining.starts_with(":%2") &&
        !ascii::istarts_with(remaining, "%3A") && !remaining.starts_with("%253"))
      continue;
    std::string target_url =
        mail::decode_percent(path.substr(offset, path.find('&', offset) - offset));
    return remaining.starts_with("%253") ? mail::decode_percent(target_url) : target_url;
  }
  return {};
}

bool is_redirector(const std::string& host) {
  constexpr auto kRedirectorDomains = std::to_array<std::string_view>(
      {"outlook.com", "urldefense.com", "proofpoint.com", "cudasvc.com", "cisco.com", "sophos.com",
       "trendmicro.com", "google.com", "bing.com", "facebook.com", "linkedin.com", "awstrack.me"});
  return std::ranges::contains(kRedirectorDomains, get_last_labels(host, 2));
}

}  // namespace chaff::tokenizer
