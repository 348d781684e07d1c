#include "mail/message/domain.hpp"

#include <libpsl.h>
#include <unicode/bytestream.h>
#include <unicode/idna.h>

#include <algorithm>
#include <memory>

#include "base/common/ascii.hpp"
#include "base/common/icu_status.hpp"
#include "base/common/utf8.hpp"

namespace chaff::mail {
namespace {

std::string to_unicode_host(const std::string& host) {
  static const auto idna = [] {
    IcuStatus status;
    std::unique_ptr<icu::IDNA> instance(
        icu::IDNA::createUTS46Instance(UIDNA_NONTRANSITIONAL_TO_UNICODE, status));
    status.assertSuccess();
    return instance;
  }();
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  icu::IDNAInfo info;
  IcuStatus status;
  idna->nameToUnicodeUTF8(utf8::replace_invalid_bytes(host), sink, info, status);
  return result;
}

}  // namespace

std::string normalize_host(std::string_view host) {
  std::string result = ascii::to_lower(host.substr(0, kMaxHostBytes));
  if (!ascii::is_all_ascii(result) || result.contains("xn--")) result = to_unicode_host(result);
  while (result.ends_with('.')) result.pop_back();
  return result;
}

std::string_view get_registrable_domain(const std::string& host) {
  if (host.find('.') == host.rfind('.')) return host;
  const char* domain = psl_registrable_domain(psl_builtin(), host.c_str());
  return domain != nullptr ? domain : std::string_view(host);
}

std::string extract_domain(std::string_view address_or_host) {
  const std::string_view host = address_or_host.substr(address_or_host.rfind('@') + 1);
  // Keeps the end of an overlong host, so that its prefix cannot pass for another domain.
  const std::string normalized_host =
      normalize_host(host.substr(host.size() - std::min(host.size(), kMaxHostBytes)));
  return std::string(get_registrable_domain(normalized_host));
}

}  // namespace chaff::mail
