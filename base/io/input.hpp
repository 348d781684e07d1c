#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace chaff {

/// An abstract source of bytes.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Reads up to `size` bytes and returns the number read; 0 means end of stream. Throws `Error`.
  virtual std::size_t read(char* buffer, std::size_t size) = 0;

  /// Returns the current read offset in the underlying file.
  [[nodiscard]] virtual std::uint64_t get_file_position() const = 0;
};

/// A buffered stream with unlimited lookahead.
class Input {
 public:
  explicit Input(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  /// Reads from memory. `bytes` must outlive the `Input`.
  explicit Input(std::string_view bytes) : unread_(bytes) {}

  /// Opens `path`, or standard input for "-".
  static Input open(const std::string& path);

  /// Returns all buffered bytes: at least `size` of them, unless the stream ends first. The view is
  /// valid until the next `peek`.
  std::string_view peek(std::size_t size);

  /// Returns the next line, including its line ending, without blocking for further input. Empty at
  /// end of stream.
  std::string_view peek_line();

  /// Consumes `size` bytes that `peek` has returned.
  void skip(std::size_t size) { unread_.remove_prefix(size); }

  [[nodiscard]] std::uint64_t get_file_position() const { return file_position_; }

 private:
  void reserve_buffer_space();

  std::unique_ptr<ByteStream> stream_;  // Null after end of stream.
  std::unique_ptr<char[]> buffer_;      // NOLINT(*-avoid-c-arrays): a vector would zero it.
  std::size_t capacity_ = 0;
  std::string_view unread_;
  std::uint64_t file_position_ = 0;
};

}  // namespace chaff
