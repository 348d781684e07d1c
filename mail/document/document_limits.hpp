#pragma once

// Limits on reading the documents attached to one message. docs/limits.md lists them for users.

#include <chrono>
#include <cstddef>

namespace chaff::mail {

// Totals for the message.
inline constexpr std::size_t kMaxDocuments = 4;
inline constexpr std::size_t kMaxEncodedDocumentBytes = std::size_t{24} << 20;
inline constexpr std::chrono::milliseconds kDocumentTimeout{600};

// For each document.
inline constexpr const char* kLastPdfPage = "3";
inline constexpr std::size_t kMaxPopplerMemoryBytes = std::size_t{160} << 20;
inline constexpr std::size_t kMaxDocumentOutputBytes = std::size_t{256} << 10;
inline constexpr std::size_t kMaxDocumentXmlBytes = std::size_t{2} << 20;

/// Messages whose documents one process reads concurrently, unless it has more cores.
inline constexpr unsigned kMaxConcurrentDocumentReaders = 8;

}  // namespace chaff::mail
