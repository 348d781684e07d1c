#include "mail/mailbox/message_labeler.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "mail/mailbox/folder_layout.hpp"
#include "mail/mailbox/takeout.hpp"
#include "mail/message/header.hpp"

namespace chaff::mailbox {
namespace {

// Returns why `policy` does not select a message with `role`; empty if it does.
std::string_view get_role_skip_reason(const LabelPolicy& policy, MailRole role, bool is_takeout) {
  using enum MailRole;
  if (role == excluded)
    return "in Trash, Drafts, an ignored folder or another that is neither spam nor ham";
  if (policy.label == Label::spam)
    return role == ham || role == sent ? "filed as ham, which is not spam" : "";
  if (role == suspect)
    return "in a folder that may contain spam; --spam-folder or --ham-folder sets its label";
  if (role == spam && !policy.is_automatic) return "filed as spam, which is not ham";
  if (role == sent && policy.should_skip_sent) return "sent mail, which is never filtered";
  return policy.is_sent && is_takeout && role != sent ? "not labeled as Sent" : "";
}

// Exports also contain settings and HTML indexes, which would be read as bare text.
bool has_mail_header(std::string_view message) {
  mail::ExceededLimits limits;
  const mail::Entity entity = mail::split_message(message, limits);
  return std::ranges::any_of(
      std::array{"from", "received", "subject", "message-id"},
      [&](const char* name) { return !find_field(entity.fields, name).empty(); });
}

}  // namespace

void MessageLabeler::read_source_file(const std::string& path) {
  const bool is_one_message = path == "-" || strip_message_number(path) != path;
  const MailFolder directory_folder =
      policy_.is_automatic ? make_source_folder(std::filesystem::absolute(path).parent_path())
                           : MailFolder{};
  const FoundFile file{path, FileOrigin::user_specified, directory_folder, directory_folder};
  file_ = {.location = &file, .may_be_takeout = policy_.is_automatic || !is_one_message};
  read_mail_file(path, FileOrigin::user_specified, policy_.label, *this);
}

void MessageLabeler::read_source_directory(const std::string& path) {
  // An explicit label overrides the name of the source itself.
  MailFolder root = policy_.is_automatic ? make_source_folder(path) : MailFolder{};
  if (get_cached_role(root) == MailRole::unspecified) root = {};
  for_each_mail_file(path, root, receiver_, [this](const FoundFile& file) { read_file(file); });
}

void MessageLabeler::read_file(const FoundFile& file) {
  file_ = {.location = &file};
  // A file in a Maildir is one message, so it can be skipped without opening it.
  if (policy_.label && file.origin == FileOrigin::in_maildir &&
      !select_message(file.path, get_cached_role(file.message_folder)))
    return;
  read_mail_file(file.path, file.origin, policy_.label, *this);
}

void MessageLabeler::on_item(const Item& item) {
  if (!policy_.label) return receiver_.on_item(item);
  if (!file_.role) {
    // Only the first separator is reliable: a later one may be an unescaped line of a body.
    file_.is_takeout =
        file_.may_be_takeout && !item.is_whole_file && parse_takeout_labels(item.bytes);
    summary_.has_takeout = summary_.has_takeout || file_.is_takeout;
    file_.role = get_file_role(item);
  }
  if (!file_.is_takeout && file_.may_be_takeout && !item.is_whole_file &&
      parse_takeout_labels(item.bytes))
    ++summary_.ignored_takeout_count;
  if (policy_.is_automatic && item.is_whole_file &&
      file_.location->origin != FileOrigin::in_maildir && !has_mail_header(item.bytes))
    return on_skipped(item.name, "a file with no mail header");
  const std::optional<MailRole> role = file_.is_takeout ? find_takeout_role(item) : file_.role;
  if (!role) {
    ++summary_.skipped_count;
    return on_skipped(item.name, "in a Takeout mbox, but without Google's separator and fields");
  }
  if (!select_message(item.name, *role)) return;
  Item labeled_item = item;
  if (role == MailRole::spam) labeled_item.label = Label::spam;
  labeled_item.is_sent = policy_.is_sent || (policy_.is_automatic && role == MailRole::sent);
  if (labeled_item.label == Label::spam) {
    ++summary_.spam_count;
  } else {
    ++(labeled_item.is_sent ? summary_.sent_count : summary_.ham_count);
  }
  receiver_.on_item(labeled_item);
}

MailRole MessageLabeler::get_cached_role(const MailFolder& folder) {
  if (folder.name_parts.empty() && !policy_.is_automatic) return MailRole::unspecified;
  if (!cached_role_ || folder.name_parts != cached_folder_.name_parts ||
      folder.container_depth != cached_folder_.container_depth) {
    cached_folder_ = folder;
    cached_role_ = get_mail_role(folder, policy_.roles);
  }
  return *cached_role_;
}

// An mbox is a folder of its own, whereas the name of a message file means nothing.
MailRole MessageLabeler::get_file_role(const Item& first_item) {
  if (first_item.is_whole_file) return get_cached_role(file_.location->message_folder);
  const std::string_view path = first_item.name.substr(0, first_item.path_length);
  if (file_.location->origin != FileOrigin::user_specified)
    return get_cached_role(
        make_child_folder(file_.location->parent_folder, path.substr(path.rfind('/') + 1)));
  return policy_.is_automatic ? get_cached_role(make_source_folder(std::string(path)))
                              : MailRole::unspecified;
}

std::optional<MailRole> MessageLabeler::find_takeout_role(const Item& item) {
  auto labels = parse_takeout_labels(item.bytes);
  if (!labels) return std::nullopt;
  const auto [entry, is_new] = roles_by_takeout_labels_.try_emplace(std::move(*labels));
  if (is_new) entry->second = get_takeout_role(entry->first, policy_.roles);
  return entry->second;
}

bool MessageLabeler::select_message(std::string_view name, MailRole role) {
  summary_.has_spam = summary_.has_spam || role == MailRole::spam;
  const std::string_view reason = get_role_skip_reason(policy_, role, file_.is_takeout);
  if (reason.empty()) return true;
  ++summary_.skipped_count;
  on_skipped(name, reason);
  return false;
}

}  // namespace chaff::mailbox
