#pragma once

// Reads the PDF, Word and OpenDocument files attached to a message, whatever their declared types.

#include <span>
#include <string>
#include <vector>

#include "mail/document/pdf.hpp"
#include "mail/message/mime.hpp"

namespace chaff::mail {

struct DocumentTexts {
  std::vector<PdfText> pdf_texts;
  std::vector<std::string> office_html;
  ExceededLimits limits;
};

/// Never fails on malformed input. If `parts` has a document, blocks for up to `kDocumentTimeout`
/// in a `BlockingScope`.
DocumentTexts read_documents(std::span<const Part> parts);

}  // namespace chaff::mail
