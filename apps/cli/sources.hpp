#pragma once

// Converts command-line arguments to input sources.

#include <functional>
#include <vector>

#include "apps/options/arguments.hpp"
#include "engine/pipeline/source.hpp"
#include "engine/training/train.hpp"

namespace chaff::cli {

/// Returns `base_options` followed by --table and the options that describe a table.
options::Options append_table_options(options::Options base_options);

/// Returns the sources of --spam, --ham, --sent, --auto-label, --index and --table, in the order
/// given. Throws if there are none.
std::vector<pipeline::Source> get_labelled_sources(const options::Arguments& arguments);

/// Returns the sources of the operands, --index and --table. Throws if there are none.
std::vector<pipeline::Source> get_unlabelled_sources(const options::Arguments& arguments);

/// Returns a reader of the messages in `sources` or, with --attached, of the messages attached to
/// them.
training::MessageReader make_source_reader(const options::Arguments& arguments,
                                           std::span<const pipeline::Source> sources);

/// Calls `visit` for each row of --table, or else for the single message in the operand or on
/// standard input. Throws if the input is a mailbox with several messages.
void for_each_input_item(const options::Arguments& arguments,
                         const std::function<void(const mailbox::Item&)>& visit);

}  // namespace chaff::cli
