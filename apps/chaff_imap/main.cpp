#include "apps/chaff_imap/watcher.hpp"
#include "apps/options/process.hpp"

int main(int argc, char** argv) {
  return chaff::options::run_program("chaff-imap", argc, argv, chaff::chaff_imap::run_chaff_imap);
}
