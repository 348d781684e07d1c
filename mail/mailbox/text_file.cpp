#include "mail/mailbox/text_file.hpp"

#include <unicode/ucnv.h>

#include <format>

#include "base/common/ascii.hpp"
#include "mail/mailbox/decompress.hpp"
#include "mail/message/charset.hpp"

namespace chaff::mailbox {

std::string read_text_file(const std::string& path, std::string_view charset) {
  Input input = open_decompressed(path);
  std::string_view bytes = input.peek(kMaxTextFileBytes + 1);
  if (bytes.size() > kMaxTextFileBytes) {
    throw Error(ErrorKind::invalid_data,
                std::format("{}: is larger than {} MiB; split it", path, kMaxTextFileBytes >> 20));
  }
  UErrorCode status = U_ZERO_ERROR;
  int32_t bom_size = 0;
  const char* bom_charset = ucnv_detectUnicodeSignature(
      bytes.data(), static_cast<int32_t>(bytes.size()), &bom_size, &status);
  bytes.remove_prefix(static_cast<std::size_t>(bom_size));
  std::string text =
      mail::to_utf8(std::string(bytes), bom_charset != nullptr ? bom_charset : charset);
  // Spreadsheets on old Macs end lines with a bare CR.
  if (!ascii::trim_end(text).contains('\n')) std::ranges::replace(text, '\r', '\n');
  return text;
}

Error make_line_error(std::string_view path, std::size_t line_number, std::string_view cause) {
  return {ErrorKind::invalid_data, std::format("{}:{}: {}", path, line_number, cause)};
}

}  // namespace chaff::mailbox
