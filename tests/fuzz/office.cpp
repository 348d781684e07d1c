// Fuzzes the ZIP reader, and the conversion of Word and OpenDocument XML.

#include "mail/document/office.hpp"

#include <string>

#include "fuzz.hpp"
#include "mail/document/document_limits.hpp"

using namespace chaff;

namespace {

void write_integer(std::string& record, std::size_t offset, std::size_t value) {
  for (; value != 0; value >>= 8) record[offset++] = static_cast<char>(value);
}

// Returns an archive with one stored entry, and only the fields that the reader uses.
std::string make_archive(std::string_view name, std::string_view content) {
  const std::string entry = std::string(30, '\0') + std::string(content);
  std::string directory = "PK\1\2" + std::string(42, '\0') + std::string(name);
  write_integer(directory, 20, content.size());
  write_integer(directory, 28, name.size());
  std::string end_record = "PK\5\6" + std::string(18, '\0');
  write_integer(end_record, 10, 1);
  write_integer(end_record, 16, entry.size());
  return entry + directory + end_record;
}

}  // namespace

void fuzz_input(std::string_view bytes) {
  mail::ExceededLimits limits;
  for (const std::string& archive : {std::string(bytes), make_archive("word/document.xml", bytes),
                                     make_archive("content.xml", bytes)}) {
    assert_invariant(mail::convert_office_to_html(archive, limits).size() <
                     2 * mail::kMaxDocumentOutputBytes);
  }
}
