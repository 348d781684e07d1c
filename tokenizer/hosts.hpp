#pragma once

// Extracts hosts and redirect targets from URLs.

#include <string>
#include <string_view>

namespace chaff::tokenizer {

/// Returns the last `label_count` labels of `host`: "example.org" for "mail.example.org" and 2.
std::string_view get_last_labels(std::string_view host, int label_count);

/// Returns the authority component of `url`: its host, with any user and port.
std::string_view get_authority(std::string_view url);

/// Returns the host that a browser would connect to for `url`, in lower-case Unicode; empty if
/// there is none.
std::string extract_host(std::string_view url);

/// Returns the target URL embedded in a redirect or in a URL rewritten by a gateway; empty if `url`
/// contains none.
std::string extract_embedded_url(std::string_view url);

/// Returns whether `host` is known to redirect to the embedded URL. Any other host may embed a
/// bank's URL only to impersonate the bank.
bool is_redirector(const std::string& host);

bool is_host_character(char c);

}  // namespace chaff::tokenizer
