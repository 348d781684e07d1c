#include "apps/bogofilter/program.hpp"

#include <syslog.h>

#include <format>
#include <print>
#include <utility>

#include "apps/bogofilter/flags.hpp"
#include "apps/options/help.hpp"
#include "base/common/ascii.hpp"
#include "base/io/output.hpp"
#include "engine/inference/classifier.hpp"
#include "engine/inference/hook.hpp"
#include "engine/inference/live_store.hpp"
#include "engine/training/train.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/directory_reader.hpp"
#include "mail/mailbox/mail_file.hpp"
#include "mail/mailbox/mbox.hpp"

namespace chaff::bogofilter {
namespace {

using inference::ClassificationResult;

constexpr std::string_view kBogosityField = "X-Bogosity";
// Callers check for a bogofilter version, so this is the version whose behaviour is emulated.
constexpr std::string_view kEmulatedVersion = "1.2.5";

std::string format_verdict(const ClassificationResult& result) {
  std::string verdict_name(to_string(result.verdict));
  verdict_name[0] = static_cast<char>(verdict_name[0] - 'a' + 'A');
  return verdict_name;
}

std::string format_field_value(const ClassificationResult& result) {
  return std::format("{}, tests=bogofilter, spamicity={:.6f}, version={}", format_verdict(result),
                     result.probability, kEmulatedVersion);
}

mail::HeaderEdit make_header_edit(const ClassificationResult& result) {
  return {{{kBogosityField, format_field_value(result)}},
          [](std::string_view name) { return ascii::iequals(name, kBogosityField); }};
}

std::string format_result_line(const ClassificationResult& result, OutputStyle output_style) {
  if (output_style == OutputStyle::header)
    return std::format("{}: {}", kBogosityField, format_field_value(result));
  if (output_style == OutputStyle::probability_only)
    return std::format("{:.16f}", result.probability);
  if (output_style == OutputStyle::terse)
    return std::format("{} {:.6f}", format_verdict(result)[0], result.probability);
  return std::format("{} {:.6g}", format_verdict(result)[0], result.probability);
}

class Runner : public pipeline::Observer {
 public:
  explicit Runner(Request request)
      : request_(std::move(request)), store_(request_.store_options.path) {}

  int execute() {
    if (request_.is_passthrough) {
      pass_through_input();
    } else if (request_.learn_label || request_.unlearn_label) {
      learn_messages([this](mailbox::Receiver& receiver) { read_all_paths(receiver); });
      return 0;
    } else {
      classify_all_messages();
    }
    if (has_learn_error_) return kErrorStatus;
    return request_.should_exit_zero ? 0 : exit_status_;
  }

  void on_skipped(std::string_view name, std::string_view reason) override {
    print_notice(kProgramName, std::format("{}: skipped: {}", name, reason));
  }

 private:
  void read_path(const std::string& path, mailbox::Receiver& receiver) const {
    if (path != "-" && mailbox::is_directory(path)) return read_mail_directory(path, receiver);
    const bool should_split =
        request_.should_split_mboxes || request_.learn_label || request_.unlearn_label;
    read_mail_file(
        path,
        should_split ? mailbox::FileOrigin::message_or_mbox : mailbox::FileOrigin::single_message,
        {}, receiver);
  }

  // Claws Mail waits for one output line per path, and discards all verdicts if the exit status
  // indicates an error.
  void read_listed_path(const std::string& path, mailbox::Receiver& receiver) {
    if (request_.learn_label || request_.unlearn_label) return read_path(path, receiver);
    store_.get_reader();  // Outside the try block, so that a store error is fatal.
    const std::size_t previous_count = classified_count_;
    try {
      read_path(path, receiver);
    } catch (const Error& error) {
      print_notice(kProgramName, error.what());
    }
    if (classified_count_ == previous_count) print_result(path, {});
  }

  void read_all_paths(mailbox::Receiver& receiver) {
    for (const std::string& path : request_.paths) read_path(path, receiver);
    if (!request_.should_read_paths_from_stdin) return;
    Input path_list = Input::open("-");
    for (;;) {
      // The caller may wait for each result before it sends the next path.
      if (!path_list.peek(0).contains('\n')) output_.flush();
      const std::string_view line = path_list.peek_line();
      if (line.empty()) return;
      const std::string path(ascii::strip_line_ending(line));
      path_list.skip(line.size());
      if (!path.empty()) read_listed_path(path, receiver);
    }
  }

  ClassificationResult classify_message(std::string_view message) {
    return inference::Classifier(store_.get_reader(), nullptr, request_.classifier_options)
        .classify_message({.bytes = message});
  }

  void record_result(const ClassificationResult& result) {
    exit_status_ = std::to_underlying(result.verdict);
    if (request_.should_use_syslog)
      ::syslog(LOG_MAIL | LOG_INFO, "%s", format_result_line(result, OutputStyle::header).c_str());
  }

  void print_result(std::string_view name, const ClassificationResult& result) {
    ++classified_count_;
    record_result(result);
    if (request_.output_style == OutputStyle::none) return;
    const bool should_print_name = request_.is_bulk && request_.output_style != OutputStyle::terse;
    output_.write_line((should_print_name ? std::string(name) + ' ' : "") +
                       format_result_line(result, request_.output_style));
  }

  void classify_all_messages() {
    const auto print_job_result = [this](const pipeline::Job& job) {
      print_result(job.item.name.substr(0, job.item.path_length), job.result);
    };
    try {
      run_pipeline({[this](mailbox::Receiver& receiver) { read_all_paths(receiver); },
                    [this](pipeline::Job& job) { job.result = classify_message(job.item.bytes); },
                    print_job_result},
                   request_.should_read_paths_from_stdin ? 1 : pipeline::count_available_cores(),
                   *this);
    } catch (const Error&) {
      output_.flush();
      throw;
    }
    output_.flush();
  }

  void learn_messages(const training::MessageReader& read_messages) {
    const unsigned job_count = pipeline::count_available_cores();
    std::int64_t feature_count = 0;
    std::int64_t message_count = 0;
    if (request_.learn_label) {
      const auto report = training::train_store(request_.store_options, read_messages,
                                                {request_.learn_label, {}, job_count}, *this);
      feature_count = report.feature_count;
      message_count = report.added_count + report.corrected_count + report.known_count;
    } else {
      const auto report = training::forget_messages(request_.store_options, read_messages,
                                                    request_.unlearn_label, job_count, *this);
      message_count = report.forgotten_count + report.unknown_count;
    }
    const std::string summary = std::format("# {} words, {} message{}", feature_count,
                                            message_count, message_count == 1 ? "" : "s");
    if (request_.should_use_syslog) ::syslog(LOG_MAIL | LOG_INFO, "%s", summary.c_str());
    if (request_.output_style == OutputStyle::header) std::print(stderr, "{}\n", summary);
  }

  void pass_through_message(Input& input) {
    const ClassificationResult result =
        inference::classify_or_unsure(input, [this](std::string_view message) {
          if (request_.learn_label || request_.unlearn_label) {
            const bool had_learn_error = std::exchange(has_learn_error_, true);
            learn_messages(
                [message](mailbox::Receiver& receiver) { receiver.on_item({.bytes = message}); });
            has_learn_error_ = had_learn_error;
            store_.invalidate();
          }
          return classify_message(message);
        });
    if (!result.reason.empty()) print_notice(kProgramName, "marked unsure: " + result.reason);
    record_result(result);
    inference::deliver_message(input, make_header_edit(result));
  }

  void pass_through_input() {
    Input input = Input::open(request_.paths.front());
    if (!request_.should_split_mboxes ||
        !input.peek(ascii::kByteOrderMark.size() + 2).starts_with("From "))
      return pass_through_message(input);
    for (mailbox::MboxReader mbox(input, mailbox::MboxReader::kUnlimitedBytes);
         mbox.read_next_message();) {
      Input message(mbox.get_last_raw_message());
      pass_through_message(message);
    }
  }

  Request request_;
  inference::LiveStore store_;
  Output output_;
  std::size_t classified_count_ = 0;
  bool has_learn_error_ = false;
  int exit_status_ = std::to_underlying(classify::Verdict::unsure);
};

}  // namespace

int run_bogofilter(std::span<const std::string> raw_arguments) {
  Request request;
  try {
    request = parse_request(raw_arguments);
  } catch (const Error& error) {
    // A delivery recipe that ignores the exit status must still receive the message.
    if (has_passthrough_flag(raw_arguments)) {
      Input input = Input::open("-");
      inference::deliver_message(input,
                                 make_header_edit(inference::make_error_result(error.what())));
    }
    throw;
  }
  if (request.should_print_help)
    return print_program_output(options::format_help(kProgramName, get_usage()));
  if (!request.should_print_version) return Runner(std::move(request)).execute();
  return print_program_output(std::format("bogofilter version {}\n    Provided by chaff {}\n",
                                          kEmulatedVersion, options::get_version()));
}

}  // namespace chaff::bogofilter
