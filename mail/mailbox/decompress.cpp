#include "mail/mailbox/decompress.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>

#include "base/common/error.hpp"

namespace chaff::mailbox {
namespace {

using namespace std::string_view_literals;

struct DecompressionProgress {
  std::size_t bytes_read;
  std::size_t bytes_written;
  bool is_frame_end;
};

// Feeds input to a codec until it produces output. A file may contain several frames, but not a
// partial one.
class Decompressor : public ByteStream {
 public:
  Decompressor(Input compressed, std::string path)
      : compressed_(std::move(compressed)), path_(std::move(path)) {}

  std::size_t read(char* buffer, std::size_t size) final {
    for (;;) {
      const std::string_view compressed = compressed_.peek(1);
      if (compressed.empty() && is_between_frames_) return 0;
      const DecompressionProgress progress = decompress_chunk(compressed, buffer, size);
      compressed_.skip(progress.bytes_read);
      is_between_frames_ = progress.is_frame_end;
      if (progress.bytes_written > 0) return progress.bytes_written;
      if (compressed.empty() && !is_between_frames_) throw_error("unexpected end of input");
    }
  }

  [[nodiscard]] std::uint64_t get_file_position() const final {
    return compressed_.get_file_position();
  }

 protected:
  virtual DecompressionProgress decompress_chunk(std::string_view compressed, char* buffer,
                                                 std::size_t size) = 0;

  [[noreturn]] void throw_error(const char* cause) const {
    throw Error(ErrorKind::invalid_data, path_ + ": cannot be decompressed: " + cause);
  }

 private:
  Input compressed_;
  std::string path_;
  bool is_between_frames_ = false;
};

class GzipDecompressor : public Decompressor {
 public:
  GzipDecompressor(Input compressed, std::string path)
      : Decompressor(std::move(compressed), std::move(path)) {
    constexpr int kWithGzipOrZlibHeader = 32;
    if (inflateInit2(&stream_, MAX_WBITS + kWithGzipOrZlibHeader) != Z_OK) throw std::bad_alloc();
  }

  ~GzipDecompressor() override { inflateEnd(&stream_); }

 private:
  DecompressionProgress decompress_chunk(std::string_view compressed, char* buffer,
                                         std::size_t size) override {
    size = std::min<std::size_t>(size, std::numeric_limits<uInt>::max());
    stream_.next_in = reinterpret_cast<const Bytef*>(compressed.data());
    stream_.avail_in = static_cast<uInt>(compressed.size());
    stream_.next_out = reinterpret_cast<Bytef*>(buffer);
    stream_.avail_out = static_cast<uInt>(size);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw_error(stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    const DecompressionProgress progress{compressed.size() - stream_.avail_in,
                                         size - stream_.avail_out, status == Z_STREAM_END};
    if (progress.is_frame_end) inflateReset(&stream_);
    return progress;
  }

  z_stream stream_{};
};

// The zstd library rejects a window larger than 128 MiB.
class ZstdDecompressor : public Decompressor {
 public:
  ZstdDecompressor(Input compressed, std::string path)
      : Decompressor(std::move(compressed), std::move(path)) {
    if (!context_) throw std::bad_alloc();
  }

 private:
  DecompressionProgress decompress_chunk(std::string_view compressed, char* buffer,
                                         std::size_t size) override {
    ZSTD_inBuffer input_buffer{compressed.data(), compressed.size(), 0};
    ZSTD_outBuffer output_buffer{buffer, size, 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &output_buffer, &input_buffer);
    if (ZSTD_isError(status) != 0) throw_error(ZSTD_getErrorName(status));
    return {input_buffer.pos, output_buffer.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

struct ArchiveSignature {
  std::size_t offset;
  std::string_view bytes;
  const char* description;
};

constexpr auto kUnsupportedArchives =
    std::to_array<ArchiveSignature>({{0,
                                      "\xFD"
                                      "7zXZ\0"sv,
                                      "an xz"},
                                     {4, "1AY&SY", "a bzip2"},
                                     {0, "PK\3\4", "a zip"},
                                     {0, "7z\xBC\xAF", "a 7z"},
                                     {0, "!BDN", "an Outlook"},
                                     {0, "\xD0\xCF\x11\xE0", "an Outlook"},
                                     {257, "ustar\0"sv, "a tar"},
                                     {257, "ustar  \0"sv, "a tar"}});

}  // namespace

Input decompress_input(Input compressed, Compression compression, const std::string& name) {
  if (compression == Compression::zstd)
    return Input(std::make_unique<ZstdDecompressor>(std::move(compressed), name));
  return Input(std::make_unique<GzipDecompressor>(std::move(compressed), name));
}

Input open_decompressed(const std::string& path) {
  constexpr std::size_t kSignatureBytes = 512;
  Input input = Input::open(path);
  std::string_view prefix = input.peek(kSignatureBytes);
  if (prefix.starts_with("\x1F\x8B")) {
    input = decompress_input(std::move(input), Compression::gzip_or_zlib, path);
  } else if (prefix.starts_with("\x28\xB5\x2F\xFD") || prefix.starts_with("\x50\x2A\x4D\x18")) {
    input = decompress_input(std::move(input), Compression::zstd, path);
  }
  prefix = input.peek(kSignatureBytes);
  for (const auto& [offset, bytes, description] : kUnsupportedArchives) {
    if (prefix.size() > offset && prefix.substr(offset).starts_with(bytes)) {
      throw Error(ErrorKind::invalid_data,
                  path + ": is " + description + " archive; extract the mail from it first");
    }
  }
  return input;
}

}  // namespace chaff::mailbox
