#include "mail/mailbox/folder_role.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <filesystem>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "mail/mailbox/directory.hpp"

namespace chaff::mailbox {
namespace {

// Names in the form that `normalize_name` returns, delimited by "|".
constexpr std::string_view kJunkFolderNames =
    "|junk|spam|spams|junkmail|junkemail|junkemails|spammail|bulk|bulkmail|spamverdacht|"
    "unerwunscht|"
    "indesirables|indesirable|courrierindesirable|elementsindesirables|pourriel|pourriels|"
    "correonodeseado|nodeseado|nodeseados|correobasura|postaindesiderata|indesiderata|"
    "lixoeletronico|lixoelectronico|ongewenst|ongewensteemail|ongewenstemail|skrappost|søppelpost|"
    "uønsketpost|uønsketmail|uønsketepost|roskaposti|wiadomoscismieci|niechciane|nevyzadanaposta|"
    "nevyzadana|nevyziadanaposta|levelszemet|gereksiz|gereksizeposta|istenmeyen|istenmeyeneposta|"
    "спам|нежелательнаяпочта|небажанапошта|ανεπιθυμητα|ανεπιθυμητηαλληλογραφια|垃圾邮件|垃圾郵件|"
    "垃圾信件|迷惑メール|스팸|스팸함|스팸메일함|스팸편지함|정크메일|דוארזבל|ספאם|"
    "البريدالعشوائي|الرسائلغيرالمرغوبفيها|thurac|correubrossa|";

constexpr std::string_view kTrashAndDraftsFolderNames =
    "|trash|bin|deleted|deleteditems|deletedmessages|wastebasket|expunged|papierkorb|geloscht|"
    "geloschteelemente|geloschteobjekte|corbeille|elementssupprimes|papelera|elementoseliminados|"
    "cestino|postaeliminata|lixeira|lixo|itensexcluidos|itenseliminados|prullenbak|prullenmand|"
    "verwijderdeitems|papperskorg|papperskorgen|borttaget|papirkurv|slettetpost|roskakori|kosz|"
    "elementyusuniete|kos|odstranenaposta|kuka|copkutusu|silinmisogeler|корзина|удаленные|кошик|"
    "已删除|已删除邮件|废纸篓|垃圾桶|刪除的郵件|ゴミ箱|ごみ箱|削除済みアイテム|휴지통|지운편지함|"
    "אשפה|المهملات|"
    "drafts|draft|templates|outbox|entwurfe|brouillons|borradores|bozze|rascunhos|concepten|utkast|"
    "kladder|luonnokset|robocze|wersjerobocze|kopierobocze|koncepty|piszkozatok|taslaklar|"
    "черновики|"
    "чернетки|草稿|草稿箱|下書き|임시보관함|טיוטות|المسودات|"
    "paperera|cosdegunoi|unsentmessages|entwurf|brouillon|borrador|esborrany|esborranys|bozza|"
    "rascunho|";

constexpr std::string_view kUnsureFolderNames =
    "|unsure|maybespam|spamunsure|junkunsure|unsurespam|probablyspam|quarantine|unsicher|"
    "incertain|";

// Common names of a folder for false positives, which is often a subfolder of Junk.
constexpr std::string_view kHamFolderNames =
    "|ham|notspam|nospam|nonspam|notjunk|nonjunk|falsepositives|";
constexpr std::string_view kSentFolderNames =
    "|sent|sentitems|sentmail|sentmessages|gesendet|gesendeteelemente|envoyes|elementsenvoyes|"
    "enviados|enviado|enviadas|enviats|messagesenvoyes|gesendeteobjekte|elementosenviados|"
    "itensenviados|inviati|verzondenitems|sendt|lahetetyt|已傳送|寄件備份|"
    "postainviata|inviata|verzonden|skickat|wysłane|отправленные|已发送|送信済み|보낸편지함|";
constexpr std::string_view kInboxFolderNames =
    "|inbox|posteingang|boitedereception|recibidos|bandejadeentrada|safatadentrada|postainarrivo|"
    "caixadeentrada|postvakin|inkorgen|odebrane|входящие|收件箱|受信トレイ|받은편지함|";
constexpr std::string_view kPrefixFolderNames = "|inbox|gmail|googlemail|";

// Case-folds `name`, and removes accents, spaces and punctuation.
std::string normalize_name(std::string_view name) {
  icu::UnicodeString text = icu::UnicodeString::fromUTF8(name).foldCase();
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfd_normalizer = icu::Normalizer2::getNFDInstance(status);
  const icu::Normalizer2* nfc_normalizer = icu::Normalizer2::getNFCInstance(status);
  if (U_FAILURE(status) != 0) throw std::bad_alloc();
  text = nfd_normalizer->normalize(text, status);
  for (int32_t index = text.length() - 1; index >= 0; --index) {
    if (text[index] >= 0x300 && text[index] <= 0x36F) text.remove(index, 1);
  }
  text = nfc_normalizer->normalize(text, status);
  std::string result;
  for (int32_t index = 0; index < text.length(); index = text.moveIndex32(index, 1)) {
    if (u_isalnum(text.char32At(index)) != 0)
      utf8::append_code_point(result, static_cast<char32_t>(text.char32At(index)));
  }
  return result;
}

bool is_listed(std::string_view name_list, std::string_view name) {
  return name_list.contains('|' + normalize_name(name) + '|');
}

bool contains_junk_term(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return ascii::is_ascii(c) && !ascii::is_letter(c); }, ' ');
  for (std::string_view remaining = name; !remaining.empty();) {
    const std::string word = ascii::to_lower(ascii::consume_until(remaining, ' '));
    if (word.ends_with("spam") || word == "junk" || word == "virus" || word == "phishing")
      return true;
  }
  return false;
}

// Joins the normalized `parts`, each followed by a slash, without a leading "INBOX".
std::string make_comparison_key(const std::vector<std::string>& parts) {
  std::string key;
  for (std::string part : parts) {
    std::ranges::replace(part, '/', '.');
    for (std::string_view remaining = part; !remaining.empty();)
      key += normalize_name(ascii::consume_until(remaining, '.')) + '/';
  }
  if (key.empty()) return "inbox/";
  return key == "inbox/" ? key : std::string(ascii::strip_prefix(key, "inbox/"));
}

// The root may itself be a folder such as ".Junk".
std::vector<std::string> get_root_name_parts(const MailFolder& folder) {
  if (folder.path.empty() || (!folder.name_parts.empty() && !is_maildir(folder.root))) return {};
  return split_folder_name((std::filesystem::weakly_canonical(std::filesystem::absolute(
                                folder.root.empty() ? folder.path : folder.root)) /
                            "")
                               .parent_path()
                               .filename()
                               .string());
}

std::optional<Label> get_default_role(const MailFolder& folder) {
  std::vector<std::string> parts = get_root_name_parts(folder);
  const std::size_t top_level_index =
      folder.name_parts.empty() ? 0 : parts.size() + folder.container_depth;
  parts.insert(parts.end(), folder.name_parts.begin(), folder.name_parts.end());
  Label label = Label::ham;
  bool is_top_level = true;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (is_listed(kTrashAndDraftsFolderNames, parts[i]) || is_listed(kUnsureFolderNames, parts[i]))
      return std::nullopt;
    if (is_listed(kJunkFolderNames, parts[i]) && label == Label::ham) {
      // "Lists/Spam" may contain spam, or mail about spam.
      if (!is_top_level) return std::nullopt;
      label = Label::spam;
    }
    // Such as "Spam 2024" or "Old junk".
    if (label == Label::ham && i + folder.name_parts.size() >= parts.size() &&
        contains_junk_term(parts[i]) && !is_listed(kHamFolderNames, parts[i]))
      return std::nullopt;
    if (is_listed(kHamFolderNames, parts[i])) label = Label::ham;
    is_top_level = is_top_level && (i < top_level_index || is_listed(kPrefixFolderNames, parts[i]));
  }
  return label;
}

bool has_listed_part(std::string_view name_list, const MailFolder& folder) {
  return std::ranges::any_of(folder.name_parts, [name_list](const std::string& part) {
    return is_listed(name_list, part);
  });
}

}  // namespace

bool is_applicable_to(const RoleSetting& setting, const MailFolder& folder) {
  return make_comparison_key(folder.name_parts)
      .starts_with(make_comparison_key(split_folder_name(setting.folder_name)));
}

std::optional<Label> get_folder_role(const MailFolder& folder,
                                     const std::vector<RoleSetting>& settings) {
  const RoleSetting* best_match = nullptr;
  for (const RoleSetting& setting : settings) {
    const bool is_more_specific =
        best_match == nullptr || setting.folder_name.size() >= best_match->folder_name.size();
    if (is_more_specific && is_applicable_to(setting, folder)) best_match = &setting;
  }
  return best_match != nullptr ? best_match->label : get_default_role(folder);
}

std::optional<MailRole> find_configured_role(MailFolder folder,
                                             const std::vector<RoleSetting>& settings) {
  const auto applies_to_folder = [&](const RoleSetting& setting) {
    return is_applicable_to(setting, folder);
  };
  while (std::ranges::none_of(settings, applies_to_folder)) {
    if (folder.container_depth == 0 || folder.name_parts.size() <= 1) return std::nullopt;
    folder.name_parts.erase(folder.name_parts.begin());
    --folder.container_depth;
  }
  const std::optional<Label> label = get_folder_role(folder, settings);
  if (label != Label::ham) return label ? MailRole::spam : MailRole::excluded;
  return is_sent_folder(folder) ? MailRole::sent : MailRole::ham;
}

MailRole get_mail_role(const MailFolder& folder, const std::vector<RoleSetting>& settings) {
  if (const auto role = find_configured_role(folder, settings)) return *role;
  const std::optional<Label> label = get_default_role(folder);
  if (!label)
    return has_listed_part(kTrashAndDraftsFolderNames, folder) ? MailRole::excluded
                                                               : MailRole::suspect;
  if (label == Label::spam) return MailRole::spam;
  if (is_sent_folder(folder)) return MailRole::sent;
  const bool is_inbox_by_name =
      !folder.name_parts.empty() && is_listed(kInboxFolderNames, folder.name_parts.back());
  return is_inbox_by_name || has_listed_part(kHamFolderNames, folder) ? MailRole::ham
                                                                      : MailRole::unspecified;
}

MailFolder parse_folder_name(std::string_view name) {
  const char separator = name.contains('/') ? '/' : '.';
  MailFolder folder;
  while (!name.empty()) folder.name_parts.emplace_back(ascii::consume_until(name, separator));
  return folder;
}

bool is_inbox(const MailFolder& folder) {
  return folder.name_parts.empty() || ascii::iequals(folder.name_parts.back(), "INBOX");
}

bool is_sent_folder(const MailFolder& folder) { return has_listed_part(kSentFolderNames, folder); }

JunkKeywords parse_junk_keywords(std::span<const std::string_view> keywords) {
  JunkKeywords result;
  PerClass<bool> has_keyword;
  for (std::string_view keyword : keywords) {
    keyword = ascii::strip_prefix(keyword, "$");
    if (ascii::iequals(keyword, "Classified")) result.was_moved_by_client_filter = true;
    if (ascii::iequals(keyword, "Junk")) has_keyword.spam = true;
    if (ascii::iequals(keyword, "NotJunk") || ascii::iequals(keyword, "NonJunk"))
      has_keyword.ham = true;
  }
  result.has_both = has_keyword.spam && has_keyword.ham;
  if (has_keyword.spam != has_keyword.ham)
    result.label = has_keyword.spam ? Label::spam : Label::ham;
  return result;
}

JunkKeywords parse_junk_keywords(const MaildirName& name, const KeywordTable& keywords) {
  std::vector<std::string_view> flag_keywords;
  for (const char flag : name.flags) {
    if (ascii::is_lower(flag))
      flag_keywords.emplace_back(keywords[static_cast<std::size_t>(flag - 'a')]);
  }
  return parse_junk_keywords(flag_keywords);
}

std::string get_display_name(const MailFolder& folder) {
  std::string display_name;
  for (const std::string& part : folder.name_parts) display_name = join_path(display_name, part);
  return display_name.empty() ? "INBOX" : display_name;
}

}  // namespace chaff::mailbox
