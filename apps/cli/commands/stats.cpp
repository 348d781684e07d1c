
#include <filesystem>
#include <format>
#include "base/common/utf8.hpp"

#include "apps/cli/command.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/help.hpp"
#include "apps/options/settings.hpp"
#include "engine/training/health.hpp"
#include "server/multiuser/user_stores.hpp"
#include "store/exposure.hpp"

namespace chaff::cli {
namespace {

std::string get_model_name(const Model& model) {
  return model.kind == ModelKind::textbook ? "textbook" : "standard";
}

std::string format_timestamp(std::int64_t timestamp) {
  return timestamp == 0 ? "never"
                        : std::format("{:%Y-%m-%d %H:%M} UTC",
                                      std::chrono::sys_seconds(std::chrono::seconds(timestamp)));
}

JsonObject outcomes_to_json(training::OutcomeCounts outcomes, JsonObject json = {}) {
  return json.add("caught", outcomes.true_positive_count)
      .add("missed", outcomes.false_negative_count)
      .add("rescued", outcomes.false_positive_count);
}

JsonObject health_to_json(const std::string& path, const training::StoreHealth& health) {
  const store::State& state = health.state;
  JsonObject json;
  json.add("db", path).add("model", get_model_name(state.model));
  if (state.model.smoothing) json.add("smoothing", *state.model.smoothing);
  std::vector<JsonObject> accounts;
  for (const auto& [account, last_change_time, move_counts] : health.imap_accounts) {
    accounts.emplace_back()
        .add("account", account)
        .add("last_change_time", last_change_time)
        .add("moved_to_junk", move_counts.spam)
        .add("taken_out_of_junk", move_counts.ham);
  }
  return outcomes_to_json(health.last_month, json)
      .add("imap_accounts", accounts)
      .add("last_7_days", outcomes_to_json(health.last_week))
      .add("waiting", health.waiting_count)
      .add("correspondents", health.correspondent_count)
      .add("spam_messages", state.totals.message_counts.spam)
      .add("ham_messages", state.totals.message_counts.ham)
      .add("max_messages", training::get_message_limit(state))
      .add("firm", state.verified_record_count)
      .add("doubted", health.suspected_mislabel_count)
      .add("features", state.totals.feature_count)
      .add("bytes", health.size_bytes)
      .add("last_spam_time", health.last_learned_time.spam)
      .add("last_ham_time", health.last_learned_time.ham)
      .add("refit_time", state.refit_time)
      .add("changes_since_refit", state.changes_since_refit.spam + state.changes_since_refit.ham)
      .add("format_version", health.format_version)
      .add("tokenizer_version", health.tokenizer_version)
      .add("ready", health.is_ready)
      .add("advice", health.advice);
}

std::string format_outcomes(const training::StoreHealth& health) {
  constexpr std::string_view kRowFormat = "{:<14}{:>12}{:>14}\n";
  const auto& [week, month] = std::tie(health.last_week, health.last_month);
  std::string text = std::format(kRowFormat, "", "last 7 days", "last 30 days");
  text +=
      std::format(kRowFormat, "spam caught", week.true_positive_count, month.true_positive_count);
  text +=
      std::format(kRowFormat, "spam missed", week.false_negative_count, month.false_negative_count);
  text +=
      std::format(kRowFormat, "ham rescued", week.false_positive_count, month.false_positive_count);
  if (month.true_positive_count + month.false_negative_count + month.false_positive_count == 0)
    text += "These counts come from message moves, which \"chaff sync\" and chaff-imap read.\n";
  for (const auto& [account, last_change_time, move_counts] : health.imap_accounts) {
    text += std::format("\nimap      {}\n{:10}{} moved to Junk and {} out of it, as of {}\n",
                        utf8::escape_for_terminal(account), "", move_counts.spam, move_counts.ham,
                        format_timestamp(last_change_time));
  }
  return text + '\n';
}

std::string format_health(const std::string& path, training::StoreScope owner,
                          const training::StoreHealth& health) {
  const store::State& state = health.state;
  std::string model_description = get_model_name(state.model);
  std::string text;
  if (state.model.kind == ModelKind::textbook) {
    model_description +=
        state.model.smoothing ? std::format(", m = {}", *state.model.smoothing) : ", laplace";
  } else {
    text = format_outcomes(health);
    text += std::format("waiting   {} messages, until their grace period is over\n",
                        health.waiting_count);
    text += std::format("labels    {} verified; {} probably mislabeled\n",
                        state.verified_record_count, health.suspected_mislabel_count);
    text += std::format("senders   {} known as correspondents\n", health.correspondent_count);
  }
  for (const Label label : {Label::spam, Label::ham}) {
    text += std::format("{:<10}{} messages; last learned {}\n", to_string(label),
                        state.totals.message_counts[label],
                        format_timestamp(health.last_learned_time[label]));
  }
  text += std::format("store     {} ({:.1f} MB)\nmodel     {}; {} features\n",
                      utf8::escape_for_terminal(path), static_cast<double>(health.size_bytes) / 1e6,
                      model_description, state.totals.feature_count);
  if (state.model.kind == ModelKind::standard) {
    text += std::format("refit     {}; {} changes since\n", format_timestamp(state.refit_time),
                        state.changes_since_refit.spam + state.changes_since_refit.ham);
  }
  text += health.is_ready ? "health    ready" : "health    not ready";
  text +=
      owner == training::StoreScope::user ? ": a user store, combined with the site store\n" : "\n";
  for (const std::string& advice : health.advice) options::append_wrapped(text, advice, 10);
  text.pop_back();
  return text;
}

int run_stats(const options::Arguments& arguments, Output& output) {
  const std::string user_db = options::get_user_store_path(arguments);
  if (arguments.find(options::kUser) != nullptr && !store::path_exists(user_db))
    throw Error(
        ErrorKind::no_such_user,
        std::format("{}: no user store at {}", arguments.get_string(options::kUser), user_db));
  const std::string path = user_db.empty() ? options::get_store_path(arguments) : user_db;
  const bool is_user_store =
      !user_db.empty() || multiuser::is_user_key(std::filesystem::path(path).stem().native());
  const training::StoreScope owner =
      is_user_store ? training::StoreScope::user : training::StoreScope::site;
  const training::StoreHealth health = training::compute_store_health(path, owner);
  if (const auto warning = store::describe_exposure(path)) print_notice("chaff", *warning);
  console::print_result(arguments, output, health_to_json(path, health),
                        format_health(path, owner, health));
  return EX_OK;
}

}  // namespace

Command make_stats_command() {
  return {{"stats",
           "",
           "Show accuracy, training totals and the health of the store",
           "",
           {&options::kUser, &options::kUsers, &options::kDefaultDomain, &options::kAliases,
            &options::kUserDb},
           "chaff stats --json"},
          run_stats};
}

}  // namespace chaff::cli
