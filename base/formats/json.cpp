#include "base/formats/json.hpp"

#include <boost/json/serialize.hpp>
#include <cmath>

#include "base/common/utf8.hpp"

namespace chaff {

std::string JsonObject::serialize() const { return boost::json::serialize(object_); }

boost::json::value JsonObject::to_json_value(std::string_view text) {
  return boost::json::string(utf8::replace_invalid_bytes(text));
}

boost::json::value JsonObject::to_json_value(double number) {
  if (!std::isfinite(number)) return nullptr;
  return number;
}

}  // namespace chaff
