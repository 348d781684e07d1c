#include "apps/cli/command.hpp"
#include "apps/options/process.hpp"

int main(int argc, char** argv) {
  return chaff::options::run_program("chaff", argc, argv, chaff::cli::run_chaff);
}
