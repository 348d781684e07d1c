#include "mail/document/documents.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "base/io/blocking_scope.hpp"
#include "mail/document/document_limits.hpp"
#include "mail/document/office.hpp"

namespace chaff::mail {
namespace {

using Clock = std::chrono::steady_clock;

// PDF viewers accept a header anywhere in the first 1,024 bytes.
constexpr std::size_t kSignatureBytes = 1024;
constexpr std::size_t kEncodedSignatureBytes = 3 * kSignatureBytes;
constexpr std::chrono::seconds kCacheLifetime{2};

enum class DocumentFormat : std::uint8_t { pdf, office };

struct Document {
  const Part* part;
  DocumentFormat format;
};

// Other ZIP archives are not worth decoding in full.
bool is_office_archive(const Part& part, std::string_view prefix) {
  constexpr auto kMarkers = std::to_array<std::string_view>(
      {"[Content_Types].xml", "_rels/", "word/", "docProps/", "opendocument", "wordprocessingml"});
  constexpr auto kExtensions = std::to_array<std::string_view>({".docx", ".docm", ".dotx", ".odt"});
  const std::string name = ascii::to_lower(part.file_name);
  const auto has_marker = [&](std::string_view marker) {
    return prefix.contains(marker) || part.type.contains(marker);
  };
  return std::ranges::any_of(kMarkers, has_marker) ||
         std::ranges::any_of(kExtensions, [&](auto suffix) { return name.ends_with(suffix); });
}

std::optional<DocumentFormat> detect_document_format(const Part& part) {
  if (part.has_text || part.is_message() || part.type.starts_with("multipart/")) return {};
  const auto decode_prefix = [&part](std::size_t size) {
    return decode_body({.encoding = part.encoding, .body = part.body.substr(0, size)});
  };
  std::string decoded = decode_prefix(kEncodedSignatureBytes);
  // An encoding can be padded with any amount of text that decodes to nothing.
  if (decoded.size() < kSignatureBytes) decoded = decode_prefix(part.body.size());
  const std::string_view prefix = std::string_view(decoded).substr(0, kSignatureBytes);
  if (prefix.starts_with("PK\3\4") && is_office_archive(part, prefix))
    return DocumentFormat::office;
  if (prefix.contains("%PDF-")) return DocumentFormat::pdf;
  return {};
}

// A process-wide semaphore, which bounds the memory of all child processes together.
class ReaderPermit {
 public:
  explicit ReaderPermit(Clock::time_point deadline) {
    State& state = get_state();
    std::unique_lock lock(state.mutex);
    is_held_ = state.released.wait_until(lock, deadline, [&] { return state.free_count > 0; });
    if (is_held_) --state.free_count;
  }
  ReaderPermit(const ReaderPermit&) = delete;
  ReaderPermit& operator=(const ReaderPermit&) = delete;
  ~ReaderPermit() {
    if (!is_held_) return;
    State& state = get_state();
    const std::lock_guard lock(state.mutex);
    ++state.free_count;
    state.released.notify_one();
  }

  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable released;
    unsigned free_count =
        std::max(kMaxConcurrentDocumentReaders, std::thread::hardware_concurrency());
  };

  static State& get_state() {
    static State state;
    return state;
  }

  bool is_held_ = false;
};

DocumentTexts convert_documents(std::span<const Document> documents) {
  const Clock::time_point deadline = Clock::now() + kDocumentTimeout;
  const BlockingScope blocking_scope;
  const ReaderPermit permit(deadline);
  DocumentTexts texts;
  for (const auto& [part, format] : documents) {
    if (!permit.is_held() || Clock::now() >= deadline) {
      texts.limits.add(Limit::document);
    } else if (format == DocumentFormat::pdf) {
      texts.pdf_texts.push_back(extract_pdf_text(decode_body(*part), deadline, texts.limits));
    } else {
      texts.office_html.push_back(convert_office_to_html(decode_body(*part), texts.limits));
    }
  }
  return texts;
}

// A server classifies a message again for each recipient, which must not multiply the timeout.
DocumentTexts convert_documents_with_cache(std::span<const Document> documents) {
  struct Cache {
    std::vector<std::uint64_t> key;
    Clock::time_point expiry;
    DocumentTexts texts;
  };
  thread_local Cache cache;
  std::vector<std::uint64_t> key;
  for (const Document& document : documents)
    key.push_back(compute_stable_hash(document.part->body));
  if (key != cache.key || Clock::now() >= cache.expiry) {
    cache.texts = convert_documents(documents);
    cache.key = std::move(key);
    cache.expiry = Clock::now() + kCacheLifetime;
  }
  return cache.texts;
}

}  // namespace

DocumentTexts read_documents(std::span<const Part> parts) {
  std::vector<Document> documents;
  std::size_t remaining_bytes = kMaxEncodedDocumentBytes;
  bool has_skipped_document = false;
  for (const Part& part : parts) {
    const std::optional<DocumentFormat> format = detect_document_format(part);
    if (!format) continue;
    if (documents.size() == kMaxDocuments || part.body.size() > remaining_bytes) {
      has_skipped_document = true;
    } else {
      remaining_bytes -= part.body.size();
      documents.push_back({&part, *format});
    }
  }
  DocumentTexts texts;
  if (!documents.empty()) texts = convert_documents_with_cache(documents);
  if (has_skipped_document) texts.limits.add(Limit::document);
  return texts;
}

}  // namespace chaff::mail
