#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "mail/mailbox/item.hpp"
#include "mail/mailbox/label_policy.hpp"
#include "mail/table/table_layout.hpp"

namespace chaff::pipeline {

enum class SourceType : std::uint8_t { mail, index, table };

/// An input that the user specified.
struct Source {
  SourceType type = SourceType::mail;
  std::string path;            // "-" is standard input.
  std::optional<Label> label;  // For mail only. Index files and tables contain labels.
  table::TableOptions table;
  bool is_sent = false;
  /// These three have the meanings that they have in `mailbox::LabelPolicy`.
  bool is_automatic = false;
  bool should_skip_sent = false;
  std::vector<mailbox::RoleSetting> roles;
  /// If not null, `read_sources` writes the message counts of a mail source here.
  std::shared_ptr<mailbox::LabelSummary> summary;
};

/// Throws if any of `sources` does not exist or is not readable, so that a command fails before it
/// starts processing.
void check_sources(std::span<const Source> sources);

/// Passes every item of `sources` to `receiver`, in order, with one message in memory at a time. An
/// error in a source itself throws; an error in a file found in a directory or an index is passed
/// to `receiver`.
void read_sources(std::span<const Source> sources, mailbox::Receiver& receiver);

/// Returns whether any of `sources` is a pipe, socket or device, on which a read may block
/// indefinitely.
bool can_block(std::span<const Source> sources);

/// Estimates the sum of the items' sizes in storage. Returns 0 if it is unknown.
std::uint64_t estimate_stored_bytes(std::span<const Source> sources);

}  // namespace chaff::pipeline
