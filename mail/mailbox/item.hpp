#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/common/error.hpp"
#include "base/types/features.hpp"
#include "base/types/label.hpp"

namespace chaff::mailbox {

enum class ItemKind : std::uint8_t { message, row };

/// One message, or one row of a table. Its views are valid only during the call that receives it.
struct Item {
  std::string_view name;  // "PATH", or "PATH:N" for a row's line or an mbox's Nth message.
  std::string_view bytes;
  ItemKind kind = ItemKind::message;
  std::optional<Label> label;
  std::span<const Category> categories;
  /// Number of identical rows before this one in its table.
  std::uint32_t duplicate_index = 0;
  /// Whether the file `name` contains only this message, so that it can be moved.
  bool is_whole_file = false;
  /// The length of the prefix of `name` that is the file's path.
  std::size_t path_length = std::string_view::npos;
  /// The number of bytes that the item occupies in its source on disk, for progress reporting.
  std::uint64_t stored_bytes = 0;
  /// Whether the user sent the message.
  bool is_sent = false;
};

/// Returns the digest that identifies `item` in a store. Identical rows of a table get different
/// digests, through `duplicate_index`.
std::uint64_t compute_item_digest(const Item& item);

/// Receives the items of a source, in order.
class Receiver {
 public:
  Receiver() = default;
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  virtual ~Receiver() = default;

  virtual void on_item(const Item& item) = 0;
  /// Called when a file in a directory or list cannot be read. Reading continues with the next
  /// file.
  virtual void on_file_error(const Error& error) = 0;
  /// Called when input that is not mail is skipped. `reason` completes the text "skipped: ...".
  virtual void on_skipped(std::string_view name, std::string_view reason) = 0;
};

}  // namespace chaff::mailbox
