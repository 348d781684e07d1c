#include <algorithm>

#include "apps/bogofilter/program.hpp"
#include "apps/options/process.hpp"

int main(int argc, char** argv) {
  using namespace chaff;
  const int exit_status =
      options::run_program(bogofilter::kProgramName, argc, argv, bogofilter::run_bogofilter);
  return std::min(exit_status, bogofilter::kErrorStatus);
}
