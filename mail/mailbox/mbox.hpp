#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/io/input.hpp"
#include "mail/message/limits.hpp"

namespace chaff::mailbox {

/// Whether `prefix`, the first bytes of a file, is the start of an mbox.
bool is_mbox(std::string_view prefix);

/// Returns why mail clients hide this `message` of an mbox; empty if they display it.
std::string_view get_hidden_message_reason(std::string_view message);

/// Splits any mbox dialect, buffering one message at a time. ">From " lines are not unescaped,
/// which affects neither a message's digest nor its tokens.
class MboxReader {
 public:
  static constexpr std::size_t kUnlimitedBytes = std::string_view::npos / 2;

  explicit MboxReader(Input& input, std::size_t max_message_bytes = mail::kMaxBufferedMessageBytes);

  /// Returns the next message, which is valid until the next call. A message larger than
  /// `max_message_bytes` is truncated.
  std::optional<std::string_view> read_next_message();

  /// Returns the last message with its trailing empty line; empty if the message was truncated.
  [[nodiscard]] std::string_view get_last_raw_message() const { return last_raw_message_; }
  [[nodiscard]] bool is_at_end() const { return is_at_end_; }

 private:
  std::optional<std::size_t> find_message_end(std::size_t start_offset);
  std::size_t find_end_by_content_length(std::size_t first_candidate);

  Input& input_;
  std::size_t max_message_bytes_;
  std::size_t consumed_bytes_ = 0;
  bool is_at_end_ = false;
  std::string_view last_raw_message_;
  std::string truncated_message_;
};

}  // namespace chaff::mailbox
