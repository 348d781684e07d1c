#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <concepts>
#include <string>
#include <string_view>
#include <vector>

namespace chaff {

/// A Boost.JSON object that always serializes to valid JSON. Boost.JSON itself would write
/// ill-formed UTF-8 and non-finite numbers unchanged.
class JsonObject {
 public:
  template <typename Value>
  JsonObject& add(std::string_view name, const Value& value) {
    object_[to_json_value(name).get_string()] = to_json_value(value);
    return *this;
  }

  /// Returns the object as one line of JSON, with its members in insertion order.
  [[nodiscard]] std::string serialize() const;

 private:
  static boost::json::value to_json_value(std::string_view text);
  static boost::json::value to_json_value(double number);
  static boost::json::value to_json_value(const JsonObject& object) { return object.object_; }
  static boost::json::value to_json_value(std::integral auto number) { return number; }

  template <typename Element>
  static boost::json::value to_json_value(const std::vector<Element>& elements) {
    boost::json::array array;
    for (const Element& element : elements) array.push_back(to_json_value(element));
    return array;
  }

  boost::json::object object_;
};

}  // namespace chaff
