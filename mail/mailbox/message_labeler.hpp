#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mail/mailbox/directory_reader.hpp"
#include "mail/mailbox/label_policy.hpp"
#include "mail/mailbox/mail_file.hpp"

namespace chaff::mailbox {

/// Reads the files of one source, and labels or skips each message according to a `LabelPolicy`.
class MessageLabeler : private Receiver {
 public:
  MessageLabeler(LabelPolicy policy, Receiver& receiver)
      : policy_(std::move(policy)), receiver_(receiver) {}

  /// Reads a file that the user specified as a source.
  void read_source_file(const std::string& path);
  /// Reads all mail under a directory that the user specified as a source.
  void read_source_directory(const std::string& path);

  [[nodiscard]] const LabelSummary& get_summary() const { return summary_; }

 private:
  void on_item(const Item& item) override;
  void on_file_error(const Error& error) override { receiver_.on_file_error(error); }
  void on_skipped(std::string_view name, std::string_view reason) override {
    receiver_.on_skipped(name, reason);
  }

  void read_file(const FoundFile& file);
  MailRole get_cached_role(const MailFolder& folder);
  MailRole get_file_role(const Item& first_item);
  std::optional<MailRole> find_takeout_role(const Item& item);
  /// Returns whether the policy selects `role`. Otherwise reports the message `name` as skipped.
  bool select_message(std::string_view name, MailRole role);

  struct FileState {
    const FoundFile* location = nullptr;
    bool may_be_takeout = true;
    bool is_takeout = false;
    std::optional<MailRole> role;  // Set at the first message.
  };

  LabelPolicy policy_;
  Receiver& receiver_;
  LabelSummary summary_;
  FileState file_;
  // Normalizing names costs more than reading a message, so roles are cached.
  MailFolder cached_folder_;
  std::optional<MailRole> cached_role_;
  std::map<std::vector<std::string>, MailRole> roles_by_takeout_labels_;
};

}  // namespace chaff::mailbox
