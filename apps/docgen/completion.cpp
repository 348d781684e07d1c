#include "apps/docgen/completion.hpp"

#include <format>

namespace chaff::docgen {
namespace {

using options::Arity;
using options::Option;
using options::Usage;

std::string format_option_names(const Usage& usage) {
  std::string names;
  for (const Option* option : usage.options) names += std::format(" --{}", option->name);
  return names;
}

// Escapes `text` for use inside single quotes and inside the brackets of an _arguments
// specification.
std::string escape_zsh_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("[]:$").contains(c)) escaped += '\\';
    escaped += c == '\'' ? R"('\'')" : std::string(1, c);
  }
  return escaped;
}

std::string format_zsh_arguments(const Usage& usage) {
  std::string arguments_call = "_arguments";
  for (const Option* option : usage.options) {
    const bool is_repeatable =
        option->arity == Arity::multiple || option->arity == Arity::repeatable;
    arguments_call += std::format(" \\\n  '{}--{}[{}]", is_repeatable ? "*" : "", option->name,
                                  escape_zsh_text(option->help));
    if (option->arity != Arity::none)
      arguments_call +=
          std::format(":{}:{}", option->value.name, option->has_path_value() ? "_files" : "");
    arguments_call += '\'';
  }
  return arguments_call + " \\\n  '*:file:_files'";
}

}  // namespace

std::string generate_bash_completion(const Usage& program, std::span<const Usage> commands) {
  std::string names;
  std::string case_branches;
  for (const Usage& command : commands) {
    names += std::format(" {}", command.name);
    case_branches +=
        std::format("    {}) words='{}' ;;\n", command.name, format_option_names(command));
  }
  // If COMPREPLY is empty, "-o default" completes file names.
  return std::format(R"(_{0}() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words='{1}'
  case ${{COMP_WORDS[1]}} in
{2}  esac
  [[ $word == -* ]] || words=
  if ((COMP_CWORD == 1)); then words+='{3}'; fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _{0} {0}
)",
                     program.name, format_option_names(program), case_branches, names);
}

std::string generate_zsh_completion(const Usage& program, std::span<const Usage> commands) {
  std::string script = std::format("#compdef {}\n", program.name);
  if (commands.empty()) return script + format_zsh_arguments(program) + '\n';
  std::string case_branches;
  script += "local -a chaff_commands=(\n";
  for (const Usage& command : commands) {
    script += std::format("  '{}:{}'\n", command.name, escape_zsh_text(command.summary));
    case_branches += std::format("{}) {} ;;\n", command.name, format_zsh_arguments(command));
  }
  return script +
         ")\nif ((CURRENT == 2)); then\n  _describe command chaff_commands\n  return\nfi\n" +
         "shift words\n((CURRENT--))\ncase $words[1] in\n" + case_branches + "esac\n";
}

}  // namespace chaff::docgen
