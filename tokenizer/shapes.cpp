#include "tokenizer/shapes.hpp"

#include <bit>

#include "base/common/ascii.hpp"

namespace chaff::tokenizer {
namespace {

constexpr std::size_t kMaxShapeBytes = 24;
constexpr std::size_t kMaxShapeInputBytes = 128;

constexpr auto kShapeSymbols = [] {
  std::array<char, 256> symbols{};
  for (std::size_t byte = 0; byte < symbols.size(); ++byte) {
    const auto c = static_cast<char>(byte);
    symbols[byte] = c > ' ' && c <= '~' ? c : 'x';
    if (ascii::is_lower(c)) symbols[byte] = 'a';
    if (ascii::is_upper(c)) symbols[byte] = 'A';
    if (ascii::is_digit(c)) symbols[byte] = '9';
    if (ascii::is_space(c)) symbols[byte] = ' ';
  }
  return symbols;
}();

}  // namespace

// These loops write each byte unconditionally and then advance conditionally, to avoid a
// mispredicted branch.
void add_value_shape(const FeatureKind& kind, const FeatureKind& field_kind, std::string_view value,
                     FeatureCollector& collector) {
  std::array<char, kMaxShapeBytes + 1> shape{};
  std::size_t size = 0;
  std::size_t input_bytes = 0;  // Excludes whitespace, which varies with folding and line endings.
  char previous_symbol = 0;
  for (std::size_t offset = 0;
       offset < value.size() && size < kMaxShapeBytes && input_bytes < kMaxShapeInputBytes;
       ++offset) {
    const char symbol = kShapeSymbols[static_cast<unsigned char>(value[offset])];
    shape[size] = symbol;
    size += symbol != previous_symbol ? 1 : 0;
    input_bytes += symbol != ' ' ? 1 : 0;
    previous_symbol = symbol;
  }
  const std::string_view text(shape.data(), size);
  collector.add(kind, combine_hashes(field_kind.get_hash(), hash_padded_text(text)),
                [&] { return std::string(field_kind.get_name()).append(" ").append(text); });
}

void add_number_shape(const FeatureKind& kind, const Word& word, FeatureCollector& collector) {
  std::array<char, kMaxWordBytes> shape{};
  std::size_t size = 0;
  std::size_t is_after_digit = 1;
  for (const char c : word.text) {
    const std::size_t is_digit = ascii::is_digit(c) ? 1 : 0;
    shape[size] = static_cast<char>('a' - is_digit * ('a' - '9'));
    size += is_digit | is_after_digit;
    is_after_digit = is_digit;
  }
  collector.add(kind, Word{{}, {shape.data(), size}});
}

std::string to_identifier_pattern(std::string_view identifier) {
  std::string pattern(identifier.substr(0, kMaxWordBytes));
  for (char& c : pattern) c = ascii::is_alnum(c) || c <= ' ' || c > '~' ? 'x' : c;
  return pattern;
}

std::string format_size_bucket(std::size_t count) {
  if (count < 4) return std::to_string(count);
  const std::size_t bucket_width = std::bit_floor(count) / 2;
  const std::size_t bucket_start = count / bucket_width * bucket_width;
  return std::to_string(bucket_start) + '-' + std::to_string(bucket_start + bucket_width - 1);
}

}  // namespace chaff::tokenizer
