#include "mail/document/pdf.hpp"

#include <algorithm>
#include <array>

#include "base/common/ascii.hpp"
#include "base/io/sandbox.hpp"
#include "mail/document/document_limits.hpp"
#include "mail/message/charset.hpp"
#include "mail/message/html.hpp"

namespace chaff::mail {
namespace {

// Parses lines such as "   1  Annotation    https://example.com/".
std::vector<std::string> parse_url_table(std::string_view table) {
  constexpr std::string_view kTypeColumn = "  Annotation  ";
  std::vector<std::string> urls;
  while (!table.empty()) {
    const std::string_view line = ascii::consume_until(table, '\n');
    const std::size_t offset = line.find(kTypeColumn);
    if (offset == ascii::npos) continue;
    const std::string_view url = ascii::trim(line.substr(offset + kTypeColumn.size()));
    urls.push_back(to_utf8(std::string(url.substr(0, kMaxUrlBytes)), "utf-8"));
  }
  return urls;
}

}  // namespace

PdfText extract_pdf_text(std::string_view pdf, std::chrono::steady_clock::time_point deadline,
                         ExceededLimits& limits) {
  constexpr std::array kLinkCommand{"pdfinfo", "-url", "-f", "1", "-l", kLastPdfPage, "-"};
  constexpr std::array kTextCommand{"pdftotext", "-q",         "-enc", "UTF-8",
                                    "-l",        kLastPdfPage, "-",    "-"};
  const SandboxLimits sandbox_limits{deadline, kMaxPopplerMemoryBytes, kMaxDocumentOutputBytes};
  // Links come first: they need no page content, so they survive a page that is slow to read.
  const SandboxResult links = run_in_sandbox(kLinkCommand, pdf, sandbox_limits);
  SandboxResult text = run_in_sandbox(kTextCommand, pdf, sandbox_limits);
  for (const SandboxStatus status : {links.status, text.status}) {
    if (status == SandboxStatus::not_started) limits.add(Limit::poppler);
    if (status == SandboxStatus::limit_exceeded) limits.add(Limit::document);
  }
  // pdftotext ends every page with a form feed, and its output is buffered until it succeeds.
  if (text.status == SandboxStatus::exited && !text.output.ends_with('\f'))
    limits.add(Limit::document);
  std::ranges::replace(text.output, '\f', '\n');
  return {to_utf8(std::move(text.output), "utf-8"), parse_url_table(links.output)};
}

}  // namespace chaff::mail
