#pragma once

#include <functional>
#include <string_view>
#include <utility>

#include "engine/pipeline/observer.hpp"

namespace chaff::multiuser {

/// Passes warnings to a server's log.
class WarningObserver : public pipeline::Observer {
 public:
  explicit WarningObserver(std::function<void(std::string_view)> warn) : warn_(std::move(warn)) {}
  void on_warning(std::string_view text) override { warn_(text); }

 private:
  std::function<void(std::string_view)> warn_;
};

}  // namespace chaff::multiuser
