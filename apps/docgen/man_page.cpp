#include "apps/docgen/man_page.hpp"

#include <format>

#include "apps/options/help.hpp"

namespace chaff::docgen {
namespace {

// Returns `text` as one line, escaped so that roff interprets none of it as markup.
std::string escape_roff_line(std::string_view text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char c : text) {
    if (c == '-' || c == '\\') escaped += '\\';
    escaped += c == '\\' ? 'e' : c;
  }
  return escaped + '\n';
}

std::string format_usage_body(const options::Usage& usage) {
  std::string text = escape_roff_line(options::format_description(usage));
  if (!usage.example.empty()) text += ".PP\nExample:\n" + escape_roff_line(usage.example);
  for (const options::Option* option : usage.options) {
    text += ".TP\n.B\n" + escape_roff_line(options::format_synopsis(*option)) +
            escape_roff_line(option->help);
  }
  return text;
}

}  // namespace

std::string generate_man_page(const options::Usage& program,
                              std::span<const options::Usage> commands) {
  std::string page =
      std::format(".TH {} 1 \"\" \"chaff {}\"\n.nh\n.ad l\n", program.name, options::get_version());
  page += ".SH NAME\n" + escape_roff_line(std::format("{} - {}", program.name, program.summary));
  page += ".SH SYNOPSIS\n" + escape_roff_line(options::format_synopsis(program.name, program));
  page += ".SH DESCRIPTION\n" + format_usage_body(program);
  if (!commands.empty()) page += ".SH COMMANDS\n";
  for (const options::Usage& command : commands) {
    page += ".SS\n" +
            escape_roff_line(options::format_synopsis(
                std::format("{} {}", program.name, command.name), command)) +
            format_usage_body(command);
  }
  page += ".SH ENVIRONMENT\n.TP\nCHAFF_DB\n" +
          escape_roff_line("The store path, unless --db is on the command line.");
  page += ".SH FILES\n.TP\n" + escape_roff_line("~/.local/share/chaff/chaff.db") +
          escape_roff_line("The store, or under $XDG_DATA_HOME.");
  page += ".TP\n" + escape_roff_line("~/.config/chaff/chaff.conf") +
          escape_roff_line("The config file, or under $XDG_CONFIG_HOME.");
  return page + ".SH SEE ALSO\n" +
         escape_roff_line(
             "chaff(1), chaffd(1), chaff-bogofilter(1), and the manual in /usr/share/doc/chaff");
}

}  // namespace chaff::docgen
