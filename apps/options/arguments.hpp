#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "apps/options/option.hpp"
#include "base/common/error.hpp"

namespace chaff::options {

struct Setting {
  const Option* option;
  std::string value;
  std::string config_file;  // The file that set it; empty for the command line.
};

/// A parsed command line, plus the config file's settings for the options that it omits.
class Arguments {
 public:
  /// Throws a usage error for anything that `usage` does not allow.
  Arguments(std::span<const std::string> raw_arguments, const Usage& usage);

  /// Reads "name = value" lines from `path`. All of `known_options` are accepted, but only those in
  /// `usage` take effect.
  void load_config_file(const std::string& path, const Usage& usage, const Options& known_options);

  [[nodiscard]] const std::vector<std::string>& get_operands() const { return operands_; }
  /// In the order given.
  [[nodiscard]] const std::vector<Setting>& get_settings() const { return settings_; }

  /// Returns the last setting of `option`, or null.
  [[nodiscard]] const Setting* find(const Option& option) const;
  [[nodiscard]] bool get_flag(const Option& option) const;
  [[nodiscard]] std::string get_string(const Option& option) const;
  [[nodiscard]] std::vector<std::string> get_strings(const Option& option) const;
  [[nodiscard]] std::optional<std::int64_t> get_integer(const Option& option,
                                                        std::int64_t min_value,
                                                        std::int64_t max_value) const;
  [[nodiscard]] std::optional<double> get_double(const Option& option, double min_value,
                                                 double max_value) const;

  /// Returns an error that names the option, its value, the `expected` format, and the config file,
  /// if any.
  [[nodiscard]] Error make_invalid_value_error(const Option& option,
                                               std::string_view expected) const;
  [[nodiscard]] static Error make_invalid_value_error(const Setting& setting,
                                                      std::string_view expected);

 private:
  std::vector<Setting> settings_;
  std::vector<std::string> operands_;
};

}  // namespace chaff::options
