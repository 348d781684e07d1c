#include "apps/options/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <format>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "apps/options/definitions.hpp"
#include "base/common/ascii.hpp"
#include "base/io/output.hpp"
#include "engine/pipeline/pipeline.hpp"

namespace chaff::options {
namespace {

constexpr double kMaxDays = 36'500;
constexpr double kMaxSmoothing = 1e12;

std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Follows the XDG Base Directory Specification. Returns an empty string if neither `variable` nor
// HOME is set.
std::string get_xdg_path(const char* variable, std::string_view home_subdirectory,
                         std::string_view file_name) {
  const std::string base_directory = get_environment_variable(variable);
  if (base_directory.starts_with('/')) return std::format("{}/chaff/{}", base_directory, file_name);
  const std::string home = get_environment_variable("HOME");
  return home.empty() ? "" : std::format("{}/{}/chaff/{}", home, home_subdirectory, file_name);
}

}  // namespace

void load_config(Arguments& arguments, const Usage& usage) {
  std::string path = arguments.get_string(kConfig);
  if (path.empty()) {
    path = get_xdg_path("XDG_CONFIG_HOME", ".config", "chaff.conf");
    if (::access(path.c_str(), F_OK) != 0) return;
  }
  arguments.load_config_file(path, usage, {std::from_range, kConfigurableOptions});
}

std::string find_store_path(const Arguments& arguments) {
  const Setting* db_setting = arguments.find(kDb);
  if (db_setting != nullptr && db_setting->config_file.empty()) return db_setting->value;
  if (std::string path = get_environment_variable("CHAFF_DB"); !path.empty()) return path;
  if (db_setting != nullptr) return db_setting->value;
  return get_xdg_path("XDG_DATA_HOME", ".local/share", "chaff.db");
}

std::string get_store_path(const Arguments& arguments) {
  std::string path = find_store_path(arguments);
  if (path.empty())
    throw Error(ErrorKind::config, "HOME is not set; set the store path with --db or CHAFF_DB");
  return path;
}

std::optional<Model> get_model(const Arguments& arguments) {
  const std::string name = ascii::to_lower(arguments.get_string(kModel));
  const std::string smoothing = ascii::to_lower(arguments.get_string(kSmoothing));
  if (name == "textbook") {
    if (smoothing == "laplace") return Model{ModelKind::textbook, {}};
    if (!smoothing.empty() && !ascii::parse_number<double>(smoothing)) {
      throw arguments.make_invalid_value_error(kSmoothing, "a number or laplace");
    }
    return Model{ModelKind::textbook, arguments.get_double(kSmoothing, 0, kMaxSmoothing)};
  }
  if (!name.empty() && name != "standard" && name != "default") {
    throw arguments.make_invalid_value_error(kModel, "standard or textbook");
  }
  if (!smoothing.empty()) throw Error(ErrorKind::usage, "--smoothing requires --model textbook");
  return name.empty() ? std::nullopt : std::optional(Model{});
}

std::optional<std::int64_t> get_max_messages(const Arguments& arguments) {
  return arguments.get_integer(kMaxMessages, training::kMinMessageLimit,
                               training::kMaxMessageLimit);
}

training::StoreOptions get_store_options(const Arguments& arguments) {
  return {get_store_path(arguments), get_model(arguments), get_max_messages(arguments),
          get_classifier_options(arguments)};
}

classify::Cutoffs get_cutoffs(const Arguments& arguments) {
  classify::Cutoffs result;
  result.spam = arguments.get_double(kSpamCutoff, 0, 1).value_or(result.spam);
  result.ham =
      arguments.get_double(kHamCutoff, 0, result.spam).value_or(std::min(result.ham, result.spam));
  return result;
}

inference::ClassifierOptions get_classifier_options(const Arguments& arguments) {
  using Rule = inference::SenderLists::Rule;
  auto sender_options = std::make_shared<inference::SenderOptions>();
  for (const Setting& setting : arguments.get_settings()) {
    if (setting.option != &kAllow && setting.option != &kBlock && setting.option != &kAuthservId)
      continue;
    std::string entries = setting.value;
    std::ranges::replace_if(
        entries, [](char c) { return c == ',' || c == ';' || ascii::is_space(c); }, ' ');
    for (std::string_view remaining = entries; !remaining.empty();) {
      const std::string_view entry = ascii::consume_until(remaining, ' ');
      if (entry.empty()) continue;
      if (setting.option == &kAuthservId) {
        sender_options->authserv_ids.push_back(ascii::to_lower(entry));
      } else if (!sender_options->lists.add_entry(
                     entry, setting.option == &kAllow ? Rule::allow : Rule::block)) {
        throw Arguments::make_invalid_value_error(setting,
                                                  "an address, or a domain with @ in front");
      }
    }
  }
  return {get_cutoffs(arguments), std::move(sender_options)};
}

inference::VerdictFieldSet get_verdict_fields(const Arguments& arguments) {
  return arguments.get_flag(kXSpam) ? inference::VerdictFieldSet::with_all
                                    : inference::VerdictFieldSet::chaff_only;
}

std::string get_user_store_path(const Arguments& arguments) {
  if (arguments.find(kUser) == nullptr) return arguments.get_string(kUserDb);
  return resolve_user_store(load_user_directory(arguments), arguments.get_string(kUser));
}

multiuser::UserDirectory load_user_directory(const Arguments& arguments, std::string_view program) {
  const std::string domain = arguments.get_string(kDefaultDomain);
  if (domain.find_first_of("@,;<> \t") != ascii::npos)
    throw arguments.make_invalid_value_error(kDefaultDomain, "one domain, such as example.org");
  multiuser::UserDirectory users(get_users_directory(arguments), domain,
                                 arguments.get_string(kAliases));
  for (const std::string& warning : users.get_warnings()) print_notice(program, warning);
  return users;
}

std::string resolve_user_store(const multiuser::UserDirectory& users, std::string_view user,
                               std::string_view program) {
  for (const std::string& warning : users.describe_unused_stores(user))
    print_notice(program, warning);
  return users.resolve_store_path(user);
}

std::string get_users_directory(const Arguments& arguments) {
  if (arguments.get_string(kUsers).empty())
    throw Error(ErrorKind::usage,
                "--users is required; set it directly or through the server's --config");
  return arguments.get_string(kUsers);
}

std::vector<mailbox::RoleSetting> get_folder_roles(const Arguments& arguments) {
  std::vector<mailbox::RoleSetting> roles;
  for (const auto& [option, folder, config_file] : arguments.get_settings()) {
    if (option == &kSpamFolder) roles.push_back({folder, Label::spam});
    if (option == &kHamFolder) roles.push_back({folder, Label::ham});
    if (option == &kIgnoreFolder) roles.push_back({folder, {}});
  }
  return roles;
}

std::optional<std::chrono::seconds> get_duration_from_days(const Arguments& arguments,
                                                           const Option& option) {
  const auto day_count = arguments.get_double(option, 0, kMaxDays);
  if (!day_count) return std::nullopt;
  return std::chrono::round<std::chrono::seconds>(*day_count * std::chrono::days(1));
}

unsigned get_job_count(const Arguments& arguments) {
  const auto job_count = arguments.get_integer(kJobs, 1, pipeline::kMaxJobs);
  return job_count ? static_cast<unsigned>(*job_count) : pipeline::count_available_cores();
}

}  // namespace chaff::options
