#include "base/io/input.hpp"

#include <unistd.h>

#include <algorithm>
#include <optional>

#include "base/common/error.hpp"
#include "base/io/confinement.hpp"
#include "base/io/file.hpp"

namespace chaff {
namespace {

constexpr std::size_t kInitialCapacity = std::size_t{96} << 10;

class FileStream : public ByteStream {
 public:
  explicit FileStream(const std::string& path) : name_(path == "-" ? "standard input" : path) {
    if (path == "-") return;
    const int descriptor = open_for_input(path);
    if (descriptor < 0) throw make_file_error(path);
    file_.emplace(descriptor);
  }

  std::size_t read(char* buffer, std::size_t size) override {
    const std::size_t bytes_read =
        read_some(file_ ? file_->get_descriptor() : STDIN_FILENO, buffer, size, name_);
    position_ += bytes_read;
    return bytes_read;
  }

  [[nodiscard]] std::uint64_t get_file_position() const override { return position_; }

 private:
  std::string name_;
  std::optional<File> file_;
  std::uint64_t position_ = 0;
};

}  // namespace

Input Input::open(const std::string& path) { return Input(std::make_unique<FileStream>(path)); }

std::string_view Input::peek(std::size_t size) {
  while (stream_ && unread_.size() < size) {
    if (unread_.end() == buffer_.get() + capacity_) reserve_buffer_space();
    const auto used_bytes = static_cast<std::size_t>(unread_.end() - buffer_.get());
    const std::size_t bytes_read =
        stream_->read(buffer_.get() + used_bytes, capacity_ - used_bytes);
    file_position_ = stream_->get_file_position();
    if (bytes_read == 0) stream_.reset();
    unread_ = {unread_.data(), unread_.size() + bytes_read};
  }
  return unread_;
}

std::string_view Input::peek_line() {
  for (std::size_t searched_bytes = 0;; searched_bytes = unread_.size()) {
    const std::size_t end = peek(searched_bytes + 1).find('\n', searched_bytes);
    if (end != std::string_view::npos) return unread_.substr(0, end + 1);
    if (unread_.size() == searched_bytes) return unread_;
  }
}

// Compacting only when that frees at least a third of the buffer keeps the total copying linear.
void Input::reserve_buffer_space() {
  if (unread_.size() * 3 >= capacity_ * 2) {
    const std::size_t new_capacity = std::max(kInitialCapacity, capacity_ * 2);
    auto new_buffer =
        std::make_unique_for_overwrite<char[]>(new_capacity);  // NOLINT(*-avoid-c-arrays)
    std::ranges::copy(unread_, new_buffer.get());
    buffer_ = std::move(new_buffer);
    capacity_ = new_capacity;
  } else {
    std::ranges::copy(unread_, buffer_.get());
  }
  unread_ = {buffer_.get(), unread_.size()};
}

}  // namespace chaff
