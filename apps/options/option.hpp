#pragma once

// Option definitions: the single source for parsing, help, man pages and shell completion.

#include <cstdint>
#include <string_view>
#include <vector>

namespace chaff::options {

enum class Arity : std::uint8_t {
  none,
  single,
  /// One value, and the option may be repeated.
  repeatable,
  /// Every argument up to the next option.
  multiple,
};

enum class Section : std::uint8_t {
  general,
  /// Listed separately in the help, because few users read tables.
  tables,
  /// Command-line values are added to the config file's values instead of replacing them.
  senders,
};

enum class ValueType : std::uint8_t {
  text,
  /// Completed as a file name by the shell. In the config file, a leading "~/" is expanded.
  path,
};

struct OptionValue {
  /// The placeholder in help and man pages.
  std::string_view name;
  ValueType type = ValueType::text;
};

inline constexpr OptionValue kFileValue{"FILE", ValueType::path};
inline constexpr OptionValue kDirectoryValue{"DIRECTORY", ValueType::path};
/// The path of a mail folder.
inline constexpr OptionValue kFolderValue{"FOLDER", ValueType::path};
inline constexpr OptionValue kSourceValue{"SOURCE", ValueType::path};

struct Option {
  std::string_view name;
  Arity arity;
  OptionValue value;
  std::string_view help;
  char short_name = 0;
  Section section = Section::general;

  [[nodiscard]] bool has_path_value() const { return value.type == ValueType::path; }
};

using Options = std::vector<const Option*>;

/// Describes a command, or a program without commands.
struct Usage {
  std::string_view name;
  /// In synopsis notation: "[FILE]" is optional, and "SOURCE..." is repeatable.
  std::string_view operands;
  std::string_view summary;
  std::string_view details;
  Options options;
  std::string_view example;

  [[nodiscard]] bool has_variadic_operands() const { return operands.contains("..."); }
  /// Variadic operands are never required, because options can replace them.
  [[nodiscard]] bool is_operand_required() const {
    return !operands.empty() && operands[0] != '[' && !has_variadic_operands();
  }
};

}  // namespace chaff::options
