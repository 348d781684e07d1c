#include "apps/chaffd/daemon.hpp"
#include "apps/options/process.hpp"

int main(int argc, char** argv) {
  return chaff::options::run_program("chaffd", argc, argv, chaff::chaffd::run_daemon);
}
