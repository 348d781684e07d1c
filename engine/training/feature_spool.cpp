#include "engine/training/feature_spool.hpp"

#include <unistd.h>

#include "base/io/file.hpp"
#include "store/training_set.hpp"

namespace chaff::training {
namespace {

constexpr std::size_t kMaxBytesInMemory = std::size_t{2} << 20;
constexpr std::string_view kFileDescription = "a temporary file on the disk";

}  // namespace

FeatureSpool::FileRange FeatureSpool::append(const Features& features) {
  if (write_buffer_.size() > kMaxBytesInMemory) {
    if (!file_) file_.reset(std::tmpfile());
    if (!file_) throw make_file_error(kFileDescription);
    write_all(::fileno(file_.get()), write_buffer_, kFileDescription);
    file_bytes_ += write_buffer_.size();
    write_buffer_.clear();
  }
  const std::string serialized = store::serialize_features(features);
  const FileRange range{file_bytes_ + write_buffer_.size(), serialized.size()};
  write_buffer_ += serialized;
  return range;
}

const Features& FeatureSpool::read(FileRange range) {
  if (range.offset >= file_bytes_) {
    read_buffer_.assign(write_buffer_, range.offset - file_bytes_, range.size);
  } else {
    read_buffer_.resize(range.size);
    if (::pread(::fileno(file_.get()), read_buffer_.data(), range.size,
                static_cast<off_t>(range.offset)) != std::ssize(read_buffer_))
      throw make_file_error(kFileDescription);
  }
  if (!store::deserialize_features(read_buffer_, features_))
    throw Error(ErrorKind::io,
                std::string(kFileDescription) + ": its serialized features are corrupt");
  return features_;
}

}  // namespace chaff::training
