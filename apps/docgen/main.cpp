// Run by the build: writes each program's man page and completion scripts to the output directory
// given as its argument.

#include <format>

#include "apps/bogofilter/flags.hpp"
#include "apps/chaff_imap/usage.hpp"
#include "apps/chaffd/usage.hpp"
#include "apps/cli/command.hpp"
#include "apps/docgen/completion.hpp"
#include "apps/docgen/man_page.hpp"
#include "apps/options/process.hpp"
#include "base/io/output.hpp"

namespace chaff::docgen {
namespace {

void write_program_docs(const std::string& output_directory, const options::Usage& program,
                        std::span<const options::Usage> commands = {}) {
  write_file(std::format("{}/man/{}.1", output_directory, program.name),
             generate_man_page(program, commands));
  write_file(std::format("{}/bash/{}", output_directory, program.name),
             generate_bash_completion(program, commands));
  write_file(std::format("{}/zsh/_{}", output_directory, program.name),
             generate_zsh_completion(program, commands));
}

int generate_docs(std::span<const std::string> arguments) {
  if (arguments.size() != 1)
    throw Error(ErrorKind::usage, "expected one argument: the output directory");
  std::vector<options::Usage> commands;
  for (const cli::Command& command : cli::make_all_commands()) commands.push_back(command.usage);
  write_program_docs(arguments[0], cli::get_program_usage(), commands);
  write_program_docs(arguments[0], bogofilter::get_usage());
  write_program_docs(arguments[0], chaffd::get_usage());
  write_program_docs(arguments[0], chaff_imap::get_usage());
  return EX_OK;
}

}  // namespace
}  // namespace chaff::docgen

int main(int argc, char** argv) {
  return chaff::options::run_program("write-manual", argc, argv, chaff::docgen::generate_docs);
}
