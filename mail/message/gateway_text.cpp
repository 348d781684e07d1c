#include "mail/message/gateway_text.hpp"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"

namespace chaff::mail {
namespace {

using ascii::npos;

constexpr std::size_t kMaxTagBytes = 48;
constexpr std::size_t kMaxBannerBytes = 1024;
constexpr std::size_t kMaxWordBytes = 64;
// A preview text may precede a banner.
constexpr int kMaxParagraphsBeforeBanner = 2;
// A banner may name the organization, or the sender.
constexpr int kMaxUnknownWordsPerClause = 4;

// Each list below has its words separated by single spaces.

// These are tags before a colon too.
constexpr std::string_view kPrefixTagWords =
    "spam external ext extern externe externo externa esterno";
constexpr std::string_view kBracketedTagWords =
    "junk bulk graymail marketing phish phishing virus suspicious suspect unverified untrusted "
    "outside caution spamverdacht";
constexpr std::string_view kTagModifiers =
    "possible possibly probable probably potential likely maybe suspected high medium low score "
    "warning alert use e mail email message sender source";

constexpr std::string_view kOriginWords =
    "external externally outside often untrusted extern externe externen externer externo externa "
    "esterno esterna außerhalb ausserhalb extérieur l'extérieur l’extérieur fuera buiten";
constexpr std::string_view kMailWords =
    "email e-mail emails mail message sender nachricht absender courriel expéditeur correo mensaje "
    "remitente mensagem remetente messaggio mittente bericht afzender";
constexpr std::string_view kAdviceWords =
    "links link attachments attachment anhänge anlagen liens lien enlaces adjuntos anexos allegati "
    "bijlagen";
// One of these tells a gateway's advice from a sender's request in the same words.
constexpr std::string_view kWarningWords =
    "not don't don’t never unless before avoid caution cautious care careful only learn suspicious "
    "nicht keine vorsicht ne no não non niet geen";
constexpr std::string_view kOtherBannerWords =
    "important<https://aka.ms/learnaboutsenderidentification "
    // English.
    "don’t d’un d’une l’organisation n’ouvrez l’expéditeur "
    "a address alert always an and any appears are attention avoid be been before believe by came "
    "can "
    "careful care caution cautious certain click clicking come comes company confirm content "
    "contents "
    "corresponded do doubt domain don't download especially exercise expect expected expecting "
    "extra "
    "follow following from get has have https://aka.ms/learnaboutsenderidentification if important "
    "in "
    "is it its know learn must network never not note notice of on only open opening or "
    "organisation organization originated originates originating our people please previously "
    "proceed "
    "receive received recognise recognize reply replying report respond responding safe sent some "
    "source "
    "sources stop sure suspicious system take that the them they think this to trust trusted "
    "unexpected "
    "unknown unless use verified verify warning was were when who why with you your at "
    "zjqcmqryfpfptbannerstart zjqcmqryfpfptbannerend "
    // German.
    "achtung vorsicht warnung hinweis diese stammt kommt von einem einer der des ihrer unserer "
    "unternehmens klicken sie nicht auf und oder öffnen keine es sei denn kennen den wissen dass "
    "inhalt "
    "sicher ist wenn bitte "
    // French.
    "ce cet provient d'un d'une de l'organisation votre ne cliquez pas sur les aucun et ou "
    "n'ouvrez "
    "pièces jointes sauf si vous connaissez l'expéditeur "
    // Spanish, Portuguese, Italian and Dutch.
    "precaución atención este se originó proviene la organización no haga clic en ni abra archivos "
    "menos que reconozca al atenção cuidado da organização não clique em attenzione questa questo "
    "aprire cliccare let op dit deze komt van organisatie klik niet geen";

enum class BannerWord : std::uint8_t { unknown, origin, mail, advice, warning, other, punctuation };
enum class TagWord : std::uint8_t { unknown, prefix, bracketed, modifier };

// Maps words to their kinds, ignoring the case of ASCII letters.
template <typename Kind>
class Vocabulary {
 public:
  Vocabulary(std::initializer_list<std::pair<std::string_view, Kind>> lists) {
    for (auto [words, kind] : lists) {
      while (!words.empty()) kinds_.emplace(ascii::consume_until(words, ' '), kind);
    }
  }

  [[nodiscard]] Kind find_kind(std::string_view word) const {
    std::array<char, kMaxWordBytes> lowercase{};
    if (word.size() > lowercase.size()) return Kind::unknown;
    std::ranges::transform(word, lowercase.begin(), ascii::to_lower_char);
    const auto found = kinds_.find(std::string_view(lowercase.data(), word.size()));
    return found == kinds_.end() ? Kind::unknown : found->second;
  }

 private:
  boost::unordered_flat_map<std::string_view, Kind, std::hash<std::string_view>> kinds_;
};

BannerWord classify_banner_word(std::string_view token) {
  static const Vocabulary<BannerWord> vocabulary{{kOriginWords, BannerWord::origin},
                                                 {kMailWords, BannerWord::mail},
                                                 {kAdviceWords, BannerWord::advice},
                                                 {kWarningWords, BannerWord::warning},
                                                 {kOtherBannerWords, BannerWord::other}};
  const auto is_word_byte = [](char c) { return ascii::is_alnum(c) || !ascii::is_ascii(c); };
  token.remove_prefix(ascii::skip_while(token, 0, std::not_fn(is_word_byte)));
  while (!token.empty() && !is_word_byte(token.back())) token.remove_suffix(1);
  return token.empty() ? BannerWord::punctuation : vocabulary.find_kind(token);
}

// A quick test for a fragment of each origin word, which spares most text the vocabulary.
bool may_name_origin(std::string_view text) {
  for (std::size_t offset = 0; offset < text.size(); offset += ByteBlock::kBytes - 3) {
    const ByteBlock block(text.substr(offset));
    const auto find_fragment = [&block] [[gnu::always_inline]] (auto... letters) {
      std::uint64_t mask = ~std::uint64_t{0};
      int index = 0;
      ((mask &= block.compute_mask([=](ByteBlock::Vector c) {
         return (c | 0x20) == static_cast<signed char>(letters);
       }) >> index++),
       ...);
      return mask;
    };
    if ((find_fragment('e', 'x', 't') | find_fragment('u', 't', 's') |
         find_fragment('f', 't', 'e', 'n') | find_fragment('u', 'n', 't', 'r') |
         find_fragment('t', 'e', 'r', 'n') | find_fragment('e', 'r', 'h') |
         find_fragment('f', 'u', 'e') | find_fragment('u', 'i', 't', 'e')) != 0)
      return true;
  }
  return false;
}

// The leading sentences of a paragraph that consist mostly of banner words, and that each name an
// origin, give a warning or are a label such as "NOTICE:".
class BannerCandidate {
 public:
  explicit BannerCandidate(std::string_view paragraph) {
    paragraph = paragraph.substr(0, kMaxBannerBytes);
    while (!paragraph.empty() && consume_clause(paragraph)) {
    }
    auto start = tokens_.begin();
    while (start != tokens_.end()) {
      auto end = std::ranges::find_if(start, tokens_.end(), ends_sentence, &Token::text);
      if (end != tokens_.end()) ++end;
      if (!accept_sentence({start, end})) break;
      start = end;
    }
    tokens_.erase(start, tokens_.end());
  }

  [[nodiscard]] bool names_external_origin() const { return names_external_origin_; }
  [[nodiscard]] bool gives_advice() const { return count_words(tokens_, BannerWord::advice) > 0; }

  // `text` must contain the paragraph.
  void blank_known_words(std::string& text) const {
    for (const auto& [token, kind] : tokens_) {
      if (kind != BannerWord::unknown)
        std::fill_n(text.begin() + (token.data() - text.data()), token.size(), ' ');
    }
  }

 private:
  struct Token {
    std::string_view text;
    BannerWord kind;
  };

  static bool ends_sentence(std::string_view token) {
    return !token.empty() && std::string_view(".!?:").contains(token.back());
  }

  static std::ptrdiff_t count_words(std::span<const Token> tokens, BannerWord kind) {
    return std::ranges::count(tokens, kind, &Token::kind);
  }

  bool accept_sentence(std::span<const Token> sentence) {
    const auto has_word = [sentence](BannerWord kind) { return count_words(sentence, kind) > 0; };
    const auto word_count = std::ssize(sentence) - count_words(sentence, BannerWord::punctuation);
    // A gateway does not write in the first person singular.
    if (std::ranges::contains(sentence, "I", &Token::text)) return false;
    names_external_origin_ |=
        has_word(BannerWord::origin) && (has_word(BannerWord::mail) || word_count == 1);
    return has_word(BannerWord::origin) || has_word(BannerWord::warning) || word_count <= 1;
  }

  // A clause ends at a line break or at sentence punctuation. Returns whether it was accepted.
  bool consume_clause(std::string_view& text) {
    const std::size_t old_size = tokens_.size();
    int known_count = 0;
    int unknown_count = 0;
    for (bool is_last = false; !is_last && !text.empty();) {
      const std::size_t end = ascii::skip_while(text, 0, std::not_fn(ascii::is_space));
      const std::size_t next = ascii::skip_while(text, end, ascii::is_space);
      const Token& token =
          tokens_.emplace_back(text.substr(0, end), classify_banner_word(text.substr(0, end)));
      is_last = text.substr(end, next - end).contains('\n') || ends_sentence(token.text);
      text.remove_prefix(next);
      if (token.kind != BannerWord::punctuation)
        ++(token.kind == BannerWord::unknown ? unknown_count : known_count);
      if (unknown_count > std::min(known_count + 1, kMaxUnknownWordsPerClause)) break;
    }
    if (unknown_count <= kMaxUnknownWordsPerClause && 2 * unknown_count <= known_count) return true;
    tokens_.resize(old_size);
    return false;
  }

  std::vector<Token> tokens_;
  bool names_external_origin_ = false;
};

// Returns the offset after the first empty line at or after `offset`, or the size of `text`.
std::size_t find_paragraph_end(std::string_view text, std::size_t offset) {
  while ((offset = text.find('\n', offset)) != npos) {
    const std::size_t end = ascii::skip_while(text, offset + 1, ascii::is_space);
    if (text.substr(offset + 1, end - offset - 1).contains('\n')) return end;
    offset = end;
  }
  return text.size();
}

// Returns whether the paragraph `text[start, end)` began with a banner. Advice about links and
// attachments is one only if it continues another.
bool blank_banner(std::string& text, std::size_t start, std::size_t end, bool follows_banner) {
  const BannerCandidate candidate(std::string_view(text).substr(start, end - start));
  if (!candidate.names_external_origin() && !(follows_banner && candidate.gives_advice()))
    return false;
  candidate.blank_known_words(text);
  return true;
}

void blank_leading_banners(std::string& text) {
  const std::size_t text_start = ascii::skip_while(text, 0, ascii::is_space);
  const std::string_view head = std::string_view(text).substr(0, text_start + 2 * kMaxBannerBytes);
  if (!may_name_origin(head.substr(text_start, kMaxBannerBytes / 2))) return;
  bool follows_banner = false;
  int paragraph_count = 0;
  for (std::size_t start = text_start;
       start < head.size() && paragraph_count <= kMaxParagraphsBeforeBanner;) {
    const std::size_t end = find_paragraph_end(head, start);
    follows_banner = blank_banner(text, std::exchange(start, end), end, follows_banner);
    if (!follows_banner) ++paragraph_count;
  }
}

void blank_trailing_banner(std::string& text) {
  const std::string_view trimmed = ascii::trim_end(text);
  std::size_t start = trimmed.size() - std::min(trimmed.size(), kMaxBannerBytes / 2);
  if (!may_name_origin(trimmed.substr(start))) return;
  for (std::size_t end = 0; (end = find_paragraph_end(trimmed, start)) < trimmed.size();)
    start = end;
  blank_banner(text, start, trimmed.size(), false);
}

// `text` is what a pair of brackets encloses, or else what precedes a colon.
bool is_tag_text(std::string_view text, bool is_bracketed) {
  bool has_tag_word = false;
  static const Vocabulary<TagWord> vocabulary{{kPrefixTagWords, TagWord::prefix},
                                              {kBracketedTagWords, TagWord::bracketed},
                                              {kTagModifiers, TagWord::modifier}};
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = ascii::skip_while(
        text, start, [](char c) { return ascii::is_letter(c) || !ascii::is_ascii(c); });
    const TagWord kind = vocabulary.find_kind(text.substr(start, end - start));
    if (kind == TagWord::prefix || (is_bracketed && kind == TagWord::bracketed)) {
      has_tag_word = true;
    } else if (end > start && kind != TagWord::modifier) {
      return false;
    }
    start = end + 1;
  }
  // A score is allowed, but not a number long enough to be a telephone number.
  return has_tag_word && std::ranges::count_if(text, ascii::is_digit) <= 4;
}

bool is_tag_opener(char c) { return c == '[' || c == '{' || c == '(' || c == '<' || c == '*'; }

// Returns the size of the tag at the start of `text`, or 0.
std::size_t get_tag_size(std::string_view text) {
  text = text.substr(0, kMaxTagBytes);
  const std::size_t start = ascii::skip_while(text, 0, is_tag_opener);
  const std::size_t end = start > 0 ? text.find_first_of("]})>*", start) : text.find(':');
  if (end == npos || !is_tag_text(text.substr(start, end - start), start > 0)) return 0;
  return std::min(text.find_first_not_of("]})>*:", end), text.size());
}

}  // namespace

std::string remove_gateway_tags(std::string_view subject) {
  std::string result;
  result.reserve(subject.size());
  // Whether only "Re:" and the like, or a list's tag, directly precede the remaining text.
  bool is_in_prefix = true;
  while (!subject.empty()) {
    const char c = subject.front();
    const bool may_start_tag = (is_in_prefix && c != ' ') || is_tag_opener(c);
    if (const std::size_t size = may_start_tag ? get_tag_size(subject) : 0) {
      subject.remove_prefix(ascii::skip_while(subject, size, ascii::is_space));
      continue;
    }
    is_in_prefix = c == ':' || c == ']' || (is_in_prefix && c == ' ');
    result += c;
    subject.remove_prefix(1);
  }
  result.resize(ascii::trim_end(result).size());
  return result;
}

void blank_gateway_banners(std::string& text) {
  blank_leading_banners(text);
  blank_trailing_banner(text);
}

}  // namespace chaff::mail
