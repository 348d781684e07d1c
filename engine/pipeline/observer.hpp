#pragma once

#include <cstdint>
#include <string_view>

#include "base/common/error.hpp"
#include "mail/message/limits.hpp"

namespace chaff::pipeline {

/// Receives progress events of a long-running operation, always on the thread that started it. The
/// default implementation ignores every event except `on_file_error` (a file that cannot be read or
/// moved), which throws the error.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void on_message_done(std::string_view /*name*/, std::uint64_t /*stored_bytes*/,
                               mail::ExceededLimits /*limits*/) {}
  virtual void on_file_error(const Error& error) { throw error; }
  virtual void on_skipped(std::string_view /*name*/, std::string_view /*what*/) {}
  virtual void on_warning(std::string_view /*text*/) {}
  /// Reports the progress of a stage that processes messages already read, such as "refitting".
  virtual void on_progress(std::string_view /*stage*/, std::size_t /*done*/,
                           std::size_t /*total*/) {}
};

}  // namespace chaff::pipeline
