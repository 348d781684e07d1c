#include "apps/cli/sources.hpp"

#include <algorithm>
#include <format>

#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "base/io/output.hpp"
#include "mail/mailbox/mail_file.hpp"
#include "mail/message/charset.hpp"

namespace chaff::cli {
namespace {

using namespace options;
using pipeline::Source;
using pipeline::SourceType;

table::TableOptions parse_table_options(const Arguments& arguments) {
  table::TableOptions table_options{
      arguments.get_string(kLabelColumn), arguments.get_string(kTextColumn),
      arguments.get_strings(kCategoryColumn), arguments.get_string(kSpamLabel),
      arguments.get_string(kCharset)};
  if (!table_options.charset.empty() && !mail::is_known_charset(table_options.charset)) {
    throw arguments.make_invalid_value_error(kCharset,
                                             "the name of a charset, such as windows-1252");
  }
  if (arguments.find(kHeader) != nullptr) table_options.has_header = arguments.get_flag(kHeader);
  return table_options;
}

// Sources in the config file are used only if the command line has none.
std::vector<Source> collect_sources(const Arguments& arguments) {
  std::vector<Source> command_line_sources;
  std::vector<Source> config_file_sources;
  for (const std::string& path : arguments.get_operands())
    command_line_sources.push_back({SourceType::mail, path});
  for (const auto& [option, path, config_file] : arguments.get_settings()) {
    std::vector<Source>& sources = config_file.empty() ? command_line_sources : config_file_sources;
    if (option == &kSpam) sources.push_back({SourceType::mail, path, Label::spam});
    if (option == &kHam) sources.push_back({SourceType::mail, path, Label::ham});
    if (option == &kSent) sources.push_back({SourceType::mail, path, Label::ham, {}, true});
    if (option == &kAutoLabel) {
      if (path == "-")
        throw Error(ErrorKind::usage,
                    "--auto-label needs a mailbox, not one message (-); for an mbox in a pipe, use "
                    "/dev/stdin");
      sources.push_back({.path = path, .label = Label::ham, .is_automatic = true});
    }
    if (option == &kIndex) sources.push_back({SourceType::index, path});
    if (option == &kTable)
      sources.push_back({SourceType::table, path, {}, parse_table_options(arguments)});
  }
  return command_line_sources.empty() ? config_file_sources : command_line_sources;
}

class CallbackReceiver : public mailbox::Receiver {
 public:
  explicit CallbackReceiver(std::function<void(const mailbox::Item&)> visit)
      : visit_(std::move(visit)) {}

  void on_item(const mailbox::Item& item) override { visit_(item); }
  void on_file_error(const Error& error) override { throw error; }
  void on_skipped(std::string_view name, std::string_view reason) override {
    print_notice("chaff", std::format("{}: skipped: {}", name, reason));
  }

 private:
  std::function<void(const mailbox::Item&)> visit_;
};

}  // namespace

Options append_table_options(Options base_options) {
  base_options.insert(base_options.end(), {&kTable, &kLabelColumn, &kTextColumn, &kCategoryColumn,
                                           &kSpamLabel, &kHeader, &kCharset});
  return base_options;
}

std::vector<Source> get_labelled_sources(const Arguments& arguments) {
  std::vector<Source> sources = collect_sources(arguments);
  if (sources.empty())
    throw Error(ErrorKind::usage,
                "give --spam, --ham, --sent, --auto-label, --index or --table; see --help");
  for (Source& source : sources) {
    source.table.needs_labels = true;
    source.roles = get_folder_roles(arguments);
    source.summary = std::make_shared<mailbox::LabelSummary>();
  }
  return sources;
}

std::vector<Source> get_unlabelled_sources(const Arguments& arguments) {
  std::vector<Source> sources = collect_sources(arguments);
  if (sources.empty()) {
    throw Error(ErrorKind::usage,
                "give a file, a directory, - for standard input, --index or --table");
  }
  return sources;
}

training::MessageReader make_source_reader(const Arguments& arguments,
                                           std::span<const Source> sources) {
  return training::make_message_reader(sources, arguments.get_flag(kAttached)
                                                    ? training::InputSelection::attached
                                                    : training::InputSelection::messages);
}

void for_each_input_item(const Arguments& arguments,
                         const std::function<void(const mailbox::Item&)>& visit) {
  const Setting* table_setting = arguments.find(kTable);
  if (table_setting != nullptr && table_setting->config_file.empty()) {
    CallbackReceiver receiver(visit);
    return pipeline::read_sources(collect_sources(arguments), receiver);
  }
  const std::string path =
      arguments.get_operands().empty() ? "-" : arguments.get_operands().front();
  bool has_visited_item = false;
  CallbackReceiver receiver([&](const mailbox::Item& item) {
    if (item.name != path && mailbox::strip_message_number(path) == path) {
      throw Error(ErrorKind::invalid_data,
                  path + ": contains several messages; select one, as in " + path + ":1");
    }
    has_visited_item = true;
    visit(item);
  });
  mailbox::read_mail_file(path, mailbox::FileOrigin::user_specified, {}, receiver);
  if (!has_visited_item) visit({.name = path});
}

}  // namespace chaff::cli
