#include "engine/pipeline/source.hpp"

#include <unistd.h>
#include <algorithm>
#include <filesystem>

#include "mail/mailbox/corpus_index.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/directory_reader.hpp"
#include "mail/mailbox/mail_file.hpp"
#include "mail/mailbox/message_labeler.hpp"
#include "mail/table/table.hpp"

namespace chaff::pipeline {
namespace {

bool is_directory_source(const Source& source) {
  return source.path != "-" && mailbox::is_directory(source.path);
}

void read_mail_source(const Source& source, mailbox::Receiver& receiver) {
  mailbox::MessageLabeler labeler(
      {source.label, source.is_sent, source.is_automatic, source.should_skip_sent, source.roles},
      receiver);
  if (is_directory_source(source)) {
    labeler.read_source_directory(source.path);
  } else {
    labeler.read_source_file(source.path);
  }
  if (source.summary) *source.summary = labeler.get_summary();
}

}  // namespace

void check_sources(std::span<const Source> sources) {
  int stdin_count = 0;
  for (const Source& source : sources) {
    if (source.path == "-") {
      if (++stdin_count > 1)
        throw Error(ErrorKind::usage, "standard input (-) can be read only once");
    } else if (::access(std::string(mailbox::strip_message_number(source.path)).c_str(), R_OK) !=
               0) {
      throw make_file_error(source.path);
    }
  }
}

void read_sources(std::span<const Source> sources, mailbox::Receiver& receiver) {
  for (const Source& source : sources) {
    if (source.type == SourceType::table) {
      table::read_table(source.path, source.table, receiver);
    } else if (source.type == SourceType::index) {
      mailbox::for_each_listed_file(source.path, [&receiver](Label label, const std::string& path) {
        mailbox::read_mail_file(path, mailbox::FileOrigin::in_list, label, receiver);
      });
    } else {
      read_mail_source(source, receiver);
    }
  }
}

bool can_block(std::span<const Source> sources) {
  return std::ranges::any_of(sources, [](const Source& source) {
    std::error_code ignored_error;
    return std::filesystem::is_other(source.path == "-" ? "/dev/stdin" : source.path,
                                     ignored_error);
  });
}

std::uint64_t estimate_stored_bytes(std::span<const Source> sources) {
  std::uint64_t total_bytes = 0;
  for (const Source& source : sources) {
    const std::uint64_t file_size = source.path == "-" ? 0 : mailbox::get_file_size(source.path);
    if (is_directory_source(source)) {
      total_bytes += mailbox::compute_mail_directory_size(source.path);
    } else if (source.type == SourceType::index &&
               file_size > 0) {  // A pipe can be read only once.
      mailbox::for_each_listed_file(source.path, [&total_bytes](Label, const std::string& path) {
        total_bytes += mailbox::get_file_size(path);
      });
    } else {
      total_bytes += file_size;
    }
  }
  return total_bytes;
}

}  // namespace chaff::pipeline
