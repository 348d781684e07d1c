#pragma once

#include <unicode/errorcode.h>

#include <string>

#include "base/common/error.hpp"

namespace chaff {

/// For ICU calls that fail only if its data files are missing or memory is exhausted.
/// `assertSuccess` throws on failure.
class IcuStatus : public icu::ErrorCode {
 protected:
  void handleFailure() const override {
    throw Error(ErrorKind::internal, std::string("ICU failed: ") + errorName());
  }
};

}  // namespace chaff
