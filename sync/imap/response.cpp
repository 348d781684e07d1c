#include "sync/imap/response.hpp"

#include <format>

#include "sync/imap/errors.hpp"
#include "sync/imap/limits.hpp"

namespace chaff::imap {
namespace {

void require_within_limit(std::size_t count, std::size_t max_count, std::string_view unit_name) {
  if (count > max_count)
    throw ConnectionError(
        std::format("the server sent a response of more than {} {}", max_count, unit_name));
}

// Status responses contain free-form text, which may end in something that resembles a literal
// prefix.
bool is_status_response(std::string_view name) {
  return std::ranges::any_of(std::array{"OK", "NO", "BAD", "BYE", "PREAUTH"},
                             [&](const char* status) { return ascii::iequals(name, status); });
}

// Returns N if `token` is "{N}".
std::optional<std::size_t> parse_literal_size(std::string_view token) {
  if (!token.starts_with('{') || !token.ends_with('}')) return std::nullopt;
  const std::string_view digits = token.substr(1, token.size() - 2);
  if (digits.empty() || !std::ranges::all_of(digits, ascii::is_digit)) return std::nullopt;
  const std::size_t size = ascii::parse_number<std::size_t>(digits).value_or(ascii::npos);
  require_within_limit(size, kMaxResponseBytes, "bytes");
  return size;
}

class ValueReader {
 public:
  explicit ValueReader(std::string_view bytes) : remaining_(bytes) {}

  // NOLINTNEXTLINE(misc-no-recursion): kMaxNesting bounds it.
  std::vector<Value> read_list(std::size_t depth) {
    require_within_limit(depth, kMaxNestingDepth, "nested lists");
    std::vector<Value> values;
    for (;;) {
      consume_bytes(ascii::skip_while(remaining_, 0, ascii::is_space));
      if (remaining_.empty()) return values;
      require_within_limit(++value_count_, kMaxValues, "values");
      if (remaining_[0] == '"') {
        values.push_back(read_quoted_string());
      } else if (remaining_[0] != '(' && remaining_[0] != ')') {
        values.push_back(read_atom_or_literal());
      } else if (consume_bytes(1) == "(") {
        values.push_back({Value::Kind::list, {}, read_list(depth + 1)});
      } else if (depth > 0) {
        return values;
      }
    }
  }

 private:
  std::string_view consume_bytes(std::size_t size) {
    const std::string_view consumed = remaining_.substr(0, size);
    remaining_.remove_prefix(consumed.size());
    return consumed;
  }

  Value read_quoted_string() {
    consume_bytes(1);
    std::size_t end = 0;
    while (end < remaining_.size() && remaining_[end] != '"')
      end += remaining_[end] == '\\' ? 2U : 1U;
    Value value{Value::Kind::quoted, consume_bytes(end)};
    consume_bytes(1);
    return value;
  }

  Value read_atom_or_literal() {
    const std::string_view token = consume_bytes(ascii::skip_while(
        remaining_, 0, [](char c) { return !ascii::is_space(c) && c != '(' && c != ')'; }));
    const bool is_at_line_end = remaining_.starts_with("\r\n") || remaining_.starts_with('\n');
    const auto size = is_at_line_end ? parse_literal_size(token) : std::nullopt;
    if (!size) return {Value::Kind::atom, token};
    consume_bytes(remaining_.find('\n') + 1);
    return {Value::Kind::literal, consume_bytes(*size)};
  }

  std::string_view remaining_;
  std::size_t value_count_ = 0;
};

}  // namespace

std::string Value::to_string() const {
  if (kind != Kind::quoted) return std::string(bytes);
  std::string result;
  for (std::size_t offset = 0; offset < bytes.size(); ++offset) {
    if (bytes[offset] == '\\' && offset + 1 < bytes.size()) ++offset;
    result += bytes[offset];
  }
  return result;
}

const Value* find_value_by_name(std::span<const Value> values, std::string_view name) {
  for (std::size_t i = 0; i + 1 < values.size(); ++i) {
    if (values[i].is_atom(name)) return &values[i + 1];
  }
  return nullptr;
}

std::optional<std::size_t> find_response_size(std::string_view bytes) {
  std::size_t line_start = 0;
  for (std::size_t literal_count = 0;; ++literal_count) {
    require_within_limit(literal_count, kMaxLiterals, "literals");
    const std::size_t line_end = bytes.find('\n', line_start);
    require_within_limit(std::max(line_start, std::min(line_end, bytes.size())), kMaxResponseBytes,
                         "bytes");
    if (line_end == ascii::npos) return std::nullopt;
    const std::string_view line =
        ascii::strip_line_ending(bytes.substr(line_start, line_end - line_start));
    if (line_start == 0) {
      std::string_view remaining_line = line;
      if (ascii::consume_until(remaining_line, ' ') != "*" ||
          is_status_response(ascii::consume_until(remaining_line, ' ')))
        return line_end + 1;
    }
    const auto size = parse_literal_size(line.substr(std::min(line.rfind('{'), line.size())));
    if (!size) return line_end + 1;
    line_start = line_end + 1 + *size;
  }
}

Response parse_response(std::string_view bytes) {
  std::string_view remaining = ascii::strip_line_ending(bytes);
  Response response{ascii::consume_until(remaining, ' ')};
  if (response.tag == "+") return response;
  response.name = ascii::consume_until(remaining, ' ');
  if (const auto number = ascii::parse_number<std::uint32_t>(response.name)) {
    response.number = *number;
    response.name = ascii::consume_until(remaining, ' ');
  }
  if (is_status_response(response.name)) {
    response.text = remaining;
    remaining = remaining.starts_with('[') ? remaining.substr(1, remaining.find(']') - 1) : "";
  }
  response.values = ValueReader(remaining).read_list(0);
  return response;
}

std::string quote_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

}  // namespace chaff::imap
