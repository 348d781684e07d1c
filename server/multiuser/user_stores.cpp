#include "server/multiuser/user_stores.hpp"

#include <algorithm>
#include <format>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/message/address.hpp"
#include "store/contacts.hpp"
#include "store/open.hpp"
#include "store/sync_state.hpp"

namespace chaff::multiuser {
namespace {

constexpr std::size_t kKeyHexDigitCount = 32;

}  // namespace

std::string compute_user_key(std::string_view user) {
  const std::string normalized_address = mail::normalize_address(user);
  return std::format("{:016x}{:016x}", compute_stable_hash(normalized_address, 1),
                     compute_stable_hash(normalized_address, 2));
}

bool is_user_key(std::string_view text) {
  return text.size() == kKeyHexDigitCount &&
         text.find_first_not_of("0123456789abcdef") == ascii::npos;
}

std::string get_user_store_path(const std::string& users_directory, std::string_view key) {
  return mailbox::join_path(users_directory, key) + ".db";
}

std::string_view parse_user_key(std::string_view file_name) {
  const std::string_view key = file_name.substr(0, file_name.rfind('.'));
  return file_name.ends_with(".db") && is_user_key(key) ? key : std::string_view();
}

bool has_synced_maildir(const std::string& path) {
  const auto database = store::open_if_exists(path);
  return database && !store::list_synced_mailboxes(*database).empty();
}

bool is_mailbox_store(const std::string& path) {
  try {
    if (has_synced_maildir(path)) return true;
    const auto database = store::open_for_reading(path);
    const store::Transaction snapshot(*database, store::Access::read);
    return std::ranges::any_of(store::read_all_contacts(*database),
                               [](const store::Contact& contact) {
                                 return contact.relation == store::Relation::recipient ||
                                        contact.relation == store::Relation::sent_message;
                               });
  } catch (const Error&) {
    return true;
  }
}

std::vector<std::string> list_user_keys(const std::string& users_directory) {
  std::vector<std::string> keys;
  if (!mailbox::is_directory(users_directory)) return keys;
  mailbox::for_each_entry(users_directory, [&](std::string_view file_name, mailbox::EntryType) {
    if (!parse_user_key(file_name).empty()) keys.emplace_back(parse_user_key(file_name));
  });
  std::ranges::sort(keys);
  return keys;
}

}  // namespace chaff::multiuser
