#include "mail/message/authentication.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/common/ascii.hpp"
#include "mail/message/domain.hpp"
#include "mail/message/encoded_words.hpp"
#include "mail/message/parameters.hpp"

namespace chaff::mail {
namespace {

constexpr auto kMethodNames = std::to_array<std::string_view>({"spf", "dkim", "dmarc"});
// Microsoft's reason for a pass that rests on ARC.
constexpr std::string_view kCompauthArcReason = "130";

bool is_failure(std::string_view result) {
  return result == "fail" || result == "softfail" || result == "hardfail";
}

// The text between two semicolons, such as "spf=fail (reason) smtp.mailfrom=example.com".
class Statement {
 public:
  // Consumes `text` up to the next ";". Comments and quoted strings contain sender-controlled text,
  // so nothing inside them is a separator or a property.
  explicit Statement(std::string_view& text) {
    std::size_t offset = 0;
    for (; offset < text.size() && text[offset] != ';'; ++offset) {
      const char c = text[offset];
      if (c != '"' && c != '(') {
        append_char(ascii::to_lower_char(c));
        continue;
      }
      const std::size_t start = std::exchange(offset, find_closing_delimiter(text, offset)) + 1;
      const std::string_view content = text.substr(start, offset - start);
      if (c == '(') {
        if (comment_.empty()) comment_ = content;
        append_char(' ');
        continue;
      }
      for (const char quoted : content)
        words_ += ascii::is_space(quoted) || quoted == '=' ? '_' : ascii::to_lower_char(quoted);
    }
    text.remove_prefix(std::min(offset + 1, text.size()));
  }

  [[nodiscard]] std::string_view get_words() const { return words_; }
  [[nodiscard]] std::string_view get_first_word() const {
    return get_words().substr(0, words_.find(' '));
  }
  [[nodiscard]] std::string_view get_comment() const { return comment_; }

  // Returns the value of the first of `names` that is present.
  [[nodiscard]] std::optional<std::string_view> find_property(
      std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      for (std::string_view remaining = words_; !remaining.empty();) {
        std::string_view word = ascii::consume_until(remaining, ' ');
        if (ascii::consume_until(word, '=') == name) return word;
      }
    }
    return std::nullopt;
  }

 private:
  // Whitespace is allowed around the "=" and "/" of a method. After that, a space ends a value even
  // if it is empty.
  void append_char(char c) {
    if (!ascii::is_space(c)) {
      if ((c == '=' || c == '/') && words_.ends_with(' ')) words_.pop_back();
      is_in_method_ = is_in_method_ && !words_.ends_with(' ');
      words_ += c;
    } else if (!words_.empty() && !words_.ends_with(' ') &&
               !(is_in_method_ && (words_.ends_with('=') || words_.ends_with('/')))) {
      words_ += ' ';
    }
  }

  std::string words_;  // In lower case, separated by single spaces.
  std::string_view comment_;
  bool is_in_method_ = true;  // Until the second word starts.
};

// Gmail lists the earlier results in a comment: "i=2 dmarc=pass fromdomain=example.com".
bool has_aligned_arc_result(std::string_view comment, std::string_view from_domain) {
  const Statement results(comment);
  std::string_view previous_value;
  for (std::string_view remaining = results.get_words(); !remaining.empty();) {
    std::string_view value = ascii::consume_until(remaining, ' ');
    const std::string_view name = ascii::consume_until(value, '=');
    if (name.ends_with("domain") && previous_value == "pass" &&
        extract_domain(value) == from_domain)
      return true;
    previous_value = value;
  }
  return false;
}

void add_failed_method(std::string_view method, AuthenticationFields& fields) {
  const auto* name = std::ranges::find(kMethodNames, method);
  if (name != kMethodNames.end() && !std::ranges::contains(fields.failed_methods, method))
    fields.failed_methods.push_back(*name);
}

void add_statement(const Statement& statement, std::string_view from_domain,
                   AuthenticationFields& fields) {
  AuthenticationReport& report = fields.reports.back();
  MethodResults& results = report.results;
  std::string_view result = statement.get_first_word();
  std::string_view method = ascii::consume_until(result, '=');
  method = method.substr(0, method.find('/'));
  if (is_failure(result)) add_failed_method(method, fields);

  if (method == "spf" || method == "dkim") {
    (method == "spf" ? results.has_spf : results.has_dkim) = true;
    const auto identity = method == "spf" ? statement.find_property({"smtp.mailfrom", "smtp.mail"})
                                          : statement.find_property({"header.d", "header.i"});
    const bool is_aligned = identity && extract_domain(*identity) == from_domain;
    // A result without a domain proves nothing, but it may be a failure of the From domain.
    results.has_aligned_pass |= result == "pass" && is_aligned;
    results.has_aligned_failure |= is_failure(result) && (is_aligned || !identity);
  } else if (method == "dmarc" && !std::exchange(results.has_dmarc, true)) {
    const auto identity = statement.find_property({"header.from"});
    report.is_about_from_domain = !identity || extract_domain(*identity) == from_domain;
    results.has_aligned_pass |=
        report.is_about_from_domain &&
        (result == "pass" || result == "bestguesspass" || result == "success");
    results.has_policy_failure |= is_failure(result);
  } else if (method == "compauth") {
    results.has_policy_failure |= is_failure(result);
    results.has_arc_pass |=
        result == "pass" && statement.find_property({"reason"}) == kCompauthArcReason;
  } else if (method == "arc" && result == "pass") {
    results.has_arc_pass |= has_aligned_arc_result(statement.get_comment(), from_domain);
  }
}

// Parses "server; spf=fail (reason) smtp.mailfrom=...; dkim=pass ..." (RFC 8601 section 2.2).
void add_report(std::string_view value, std::string_view from_domain,
                AuthenticationFields& fields) {
  // Microsoft encodes the whole value if it has non-ASCII text. Elsewhere in a value, an encoded
  // word is the sender's text.
  WorkBudget budget;
  const std::string decoded_value = value.starts_with("=?") ? decode_field(value, budget) : "";
  if (!decoded_value.empty()) value = decoded_value;
  fields.reports.emplace_back();
  for (bool is_first = true; !value.empty(); is_first = false) {
    const Statement statement(value);
    if (is_first && !statement.get_first_word().contains('=')) {
      fields.reports.back().authserv_id = statement.get_first_word().substr(0, kMaxHostBytes);
    } else {
      add_statement(statement, from_domain, fields);
    }
  }
}

// Parses "softfail (... domain of ann@example.com ...) envelope-from=...;" (RFC 7208 section 9.1).
bool is_aligned_received_spf(std::string_view value, std::string_view from_domain) {
  std::string_view comment;
  while (!value.empty()) {
    const Statement statement(value);
    if (comment.empty()) comment = statement.get_comment();
    if (const auto address = statement.find_property({"envelope-from"}))
      return extract_domain(address->substr(0, address->find('>'))) == from_domain;
  }
  const Statement explanation(comment);
  std::string_view words = explanation.get_words();
  for (const std::string_view prefix : {"domain of transitioning ", "domain of "}) {
    if (const std::size_t offset = words.find(prefix); offset != ascii::npos) {
      words.remove_prefix(offset + prefix.size());
      return extract_domain(ascii::consume_until(words, ' ')) == from_domain;
    }
  }
  return true;
}

}  // namespace

AuthenticationFields parse_authentication_fields(std::span<const Field> fields,
                                                 std::string_view from_domain) {
  AuthenticationFields result;
  bool has_received_spf = false;
  for (const auto& [name, value] : fields) {
    if (ascii::iequals(name, "Authentication-Results")) {
      if (result.reports.size() < kMaxAuthenticationReports) add_report(value, from_domain, result);
    } else if (ascii::iequals(name, "Received-SPF")) {
      const bool is_topmost = !std::exchange(has_received_spf, true);
      if (!is_failure(parse_main_value(value))) continue;
      add_failed_method("spf", result);
      if (is_topmost) result.has_received_spf_failure = is_aligned_received_spf(value, from_domain);
    }
  }
  return result;
}

}  // namespace chaff::mail
