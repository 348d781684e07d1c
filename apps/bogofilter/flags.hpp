#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "apps/options/option.hpp"
#include "classify/verdict.hpp"
#include "engine/inference/classifier.hpp"
#include "engine/training/trainer.hpp"

namespace chaff::bogofilter {

enum class OutputStyle : std::uint8_t { none, header, terse, fixed_terse, probability_only };

/// The parsed bogofilter command line.
struct Request {
  bool should_print_help = false;
  bool should_print_version = false;
  training::StoreOptions store_options;
  inference::ClassifierOptions classifier_options;
  std::optional<Label> learn_label;
  std::optional<Label> unlearn_label;
  bool is_passthrough = false;
  bool should_exit_zero = false;
  bool should_split_mboxes = false;
  bool should_read_paths_from_stdin = false;
  bool is_bulk = false;
  bool should_use_syslog = false;
  OutputStyle output_style = OutputStyle::none;
  std::vector<std::string> paths;  // "-" is standard input.
};

options::Usage get_usage();

/// Throws an error that names any unsupported flag.
Request parse_request(std::span<const std::string> raw_arguments);

/// Whether `raw_arguments` contain -p or --passthrough, even if they are otherwise invalid.
bool has_passthrough_flag(std::span<const std::string> raw_arguments);

}  // namespace chaff::bogofilter
