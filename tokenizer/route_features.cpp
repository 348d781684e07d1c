#include "tokenizer/route_features.hpp"

#include <string>

#include "base/common/ascii.hpp"
#include "tokenizer/hosts.hpp"
#include "tokenizer/shapes.hpp"
#include "tokenizer/word_reader.hpp"

namespace chaff::tokenizer {
namespace {

constexpr std::size_t kMaxHopWords = 40;

const FeatureKind kReceivedWordKind("header:received");
const FeatureKind kRouteNetworkKind("route-network");
const FeatureKind kRoutePhraseKind("route-phrase");
const FeatureKind kRouteNumberShapeKind("route-number-shape");

// A spammer's hosts and IP addresses change more often than their domain or network.
void add_network_or_domain(std::string_view word, FeatureCollector& collector) {
  const auto dot_count = std::ranges::count(word, '.');
  if (dot_count == 3 && ascii::is_digit(word.back())) {
    const std::size_t first_dot = word.find('.');
    collector.add(kRouteNetworkKind, word.substr(0, first_dot));
    collector.add(kRouteNetworkKind, word.substr(0, word.find('.', first_dot + 1)));
  } else if (dot_count >= 2 && ascii::is_letter(word.back())) {
    collector.add(kReceivedWordKind, get_last_labels(word, 2));
  }
}

}  // namespace

void add_route_features(std::string_view received, FeatureCollector& collector) {
  // The timestamp follows the last semicolon (RFC 5321 section 4.4).
  WordReader reader(received.substr(0, received.rfind(';')), collector.get_budget(),
                    Disguises::ignore);
  Word word;
  // The previous word, or "9" if it had a digit. It is copied because the next read invalidates
  // `word.text`.
  std::string previous_word = "^";
  std::uint64_t previous_hash = 0;
  for (std::size_t word_count = 0; word_count < kMaxHopWords && reader.read_word(word);
       ++word_count) {
    const std::uint64_t hash = word.compute_hash();
    collector.add(kReceivedWordKind, word);
    if (word.has_mark) add_network_or_domain(word.text, collector);
    if (word.has_digit) {
      add_number_shape(kRouteNumberShapeKind, word, collector);
    } else {
      collector.add(kRoutePhraseKind, combine_hashes(previous_hash, hash),
                    [&] { return (previous_word + ' ').append(word.text); });
    }
    previous_hash = word.has_digit ? 1 : hash;
    if (collector.is_recording_names()) previous_word = word.has_digit ? "9" : word.text;
  }
}

}  // namespace chaff::tokenizer
