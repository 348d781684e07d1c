#pragma once

// Prometheus's text format. A name that ends in "_total" is a counter, and any other a gauge.

#include <string>
#include <string_view>

namespace chaff {

inline std::string format_metric_header(const std::string& name, const std::string& help) {
  return "# HELP " + name + ' ' + help + ".\n# TYPE " + name +
         (name.ends_with("_total") ? " counter\n" : " gauge\n");
}

template <typename Number>
std::string format_metric(const std::string& name, const std::string& help, Number value) {
  return format_metric_header(name, help) + name + ' ' + std::to_string(value) + '\n';
}

}  // namespace chaff
