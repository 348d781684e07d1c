#pragma once

// Converts the options that all programs share to typed settings.

#include <chrono>
#include <string>

#include "apps/options/arguments.hpp"
#include "classify/verdict.hpp"
#include "engine/inference/classifier.hpp"
#include "engine/inference/verdict_fields.hpp"
#include "engine/training/store_options.hpp"
#include "mail/mailbox/folder_role.hpp"
#include "server/multiuser/user_directory.hpp"

namespace chaff::options {

/// Loads the config file given by --config, or else the default config file if it exists.
void load_config(Arguments& arguments, const Usage& usage);

/// In order of precedence: --db on the command line, CHAFF_DB, the config file, and the default
/// path.
std::string get_store_path(const Arguments& arguments);
/// Like `get_store_path`, but returns an empty string instead of throwing if HOME is not set.
std::string find_store_path(const Arguments& arguments);

/// Returns the model given by --model and --smoothing, if any.
std::optional<Model> get_model(const Arguments& arguments);

std::optional<std::int64_t> get_max_messages(const Arguments& arguments);
training::StoreOptions get_store_options(const Arguments& arguments);
classify::Cutoffs get_cutoffs(const Arguments& arguments);
/// From the cutoffs, --allow and --block.
inference::ClassifierOptions get_classifier_options(const Arguments& arguments);
/// From --x-spam.
inference::VerdictFieldSet get_verdict_fields(const Arguments& arguments);
/// The store of --user in --users, or else --user-db. Empty if neither is given.
std::string get_user_store_path(const Arguments& arguments);
/// From --users, --default-domain and --aliases. Prints warnings about aliases as `program`.
multiuser::UserDirectory load_user_directory(const Arguments& arguments,
                                             std::string_view program = "chaff");
/// Returns the store of `user`, and prints a warning as `program` for each unused store of theirs.
std::string resolve_user_store(const multiuser::UserDirectory& users, std::string_view user,
                               std::string_view program = "chaff");
/// From --users. Throws if it is not set.
std::string get_users_directory(const Arguments& arguments);
/// From --spam-folder, --ham-folder and --ignore-folder.
std::vector<mailbox::RoleSetting> get_folder_roles(const options::Arguments& arguments);
std::optional<std::chrono::seconds> get_duration_from_days(const Arguments& arguments,
                                                           const Option& option);
unsigned get_job_count(const Arguments& arguments);

}  // namespace chaff::options
