#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/io/input.hpp"
#include "mail/mailbox/item.hpp"

namespace chaff::mailbox {

/// How a file was selected, which determines its accepted formats and how errors are handled.
enum class FileOrigin : std::uint8_t {
  /// Specified by the user: a message or an mbox. Errors throw.
  user_specified,
  /// Like `user_specified`, but standard input may also be an mbox.
  message_or_mbox,
  /// Specified by the user as one message, even if it is empty. Errors throw.
  single_message,
  /// Found in a directory: a message, an mbox or another file. Errors go to the receiver.
  in_directory,
  /// Named in a list: one message, regardless of its content. Errors go to the receiver.
  in_list,
  /// Like `in_list`, but in a Maildir, where a server may rename the file at any time.
  in_maildir,
};

inline constexpr std::string_view kMovedConcurrentlyReason =
    "concurrently moved or deleted by another program";

/// Returns FILE for a `path` of the form "FILE:N" (the Nth message of an mbox), and any other
/// `path` unchanged.
std::string_view strip_message_number(std::string_view path);

/// Passes each message in the file `source` to `receiver`.
void read_mail_file(const std::string& source, FileOrigin origin, std::optional<Label> label,
                    Receiver& receiver);

/// Returns the single message in `input`, without any Apple Mail wrapper, truncated just past the
/// size limit.
std::string_view peek_message(Input& input);

}  // namespace chaff::mailbox
