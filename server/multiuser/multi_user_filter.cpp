#include "server/multiuser/multi_user_filter.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <format>
#include <span>
#include <utility>

#include "base/common/ascii.hpp"
#include "engine/inference/classifier.hpp"
#include "engine/training/health.hpp"
#include "engine/training/preprocessing.hpp"
#include "engine/training/refit.hpp"
#include "engine/training/user_labels.hpp"
#include "mail/mailbox/directory.hpp"
#include "server/multiuser/warning_observer.hpp"
#include "store/events.hpp"

namespace chaff::multiuser {
namespace {

// Each open store uses three file descriptors.
constexpr std::size_t kMaxOpenUserStores = 100;

// A mail server sends a learn request when a user moves a message into or out of Junk.
bool learn_moved_message(training::Trainer& trainer, const pipeline::Job& job, Label label) {
  const training::LearnOutcome outcome =
      training::learn_labeled_message(trainer,
                                      {.key = job.key,
                                       .label = label,
                                       .features = job.features,
                                       .correspondence = job.correspondence,
                                       .was_treated_as_spam = label == Label::ham},
                                      LabelConfidence::verified);
  store::Database& database = trainer.get_transaction().get_database();
  const std::int64_t now = std::time(nullptr);
  if (label == Label::spam)
    store::write_outcome(database, store::EventKind::false_negative, job.key.message_digest, now);
  store::expire_events(database, now);
  return outcome != training::LearnOutcome::known;
}

}  // namespace

MultiUserFilter::MultiUserFilter(training::StoreOptions store_options, UserDirectory users,
                                 inference::ClassifierOptions classifier_options,
                                 WarningCallback warn)
    : store_options_(std::move(store_options)),
      users_(std::move(users)),
      classifier_options_(std::move(classifier_options)),
      warn_(std::move(warn)),
      site_store_(std::make_shared<inference::LiveStore>(store_options_.path)),
      refit_queue_("refit", warn_),
      sent_mail_queue_("record correspondents", warn_) {
  store_options_.busy_timeout = {};
  store_options_.refit_policy = training::RefitPolicy::deferred;
  if (store::path_exists(users_.get_path()) && !mailbox::is_directory(users_.get_path()))
    throw Error(ErrorKind::usage, users_.get_path() + ": is not a directory");
}

std::shared_ptr<inference::LiveStore> MultiUserFilter::get_store(std::string_view user) {
  if (!has_users() || user.empty()) return site_store_;
  std::string path = users_.resolve_store_path(user);
  // User names without a store are not cached, so that arbitrary names cannot evict real users.
  if (!store::path_exists(path)) return std::make_shared<inference::LiveStore>(std::move(path));
  std::unique_lock lock(mutex_);
  if (checked_store_paths_.insert(path).second) {
    lock.unlock();
    for (const std::string& warning : users_.describe_unused_stores(user)) warn_(warning);
    lock.lock();
  }
  if (open_user_stores_.size() == kMaxOpenUserStores && !open_user_stores_.contains(path)) {
    const auto evicted =
        open_user_stores_.upper_bound(path);  // Random eviction: the names are hashes.
    open_user_stores_.erase(evicted == open_user_stores_.end() ? open_user_stores_.begin()
                                                               : evicted);
  }
  auto& user_store = open_user_stores_[path];
  if (!user_store) user_store = std::make_shared<inference::LiveStore>(path);
  return user_store;
}

// Genuine mail from a local user is authenticated and never classified. A local user's address on
// external mail is therefore treated like the recipient's own, and gets no correspondent
// protection.
inference::ClassificationResult MultiUserFilter::classify_message(std::string_view message,
                                                                  std::string_view user,
                                                                  const AccessCheck& may_reveal) {
  inference::ClassificationResult result = classify_for_user(message, user, user, may_reveal);
  if (!has_users() || result.verdict_source != inference::VerdictSource::correspondent)
    return result;
  for (const std::string& sender : mail::parse_sender_header(message).from_addresses) {
    if (store::path_exists(users_.resolve_store_path(sender)))
      return classify_for_user(message, user, sender, may_reveal);
  }
  return result;
}

inference::ClassificationResult MultiUserFilter::classify_for_user(std::string_view message,
                                                                   std::string_view user,
                                                                   std::string_view user_address,
                                                                   const AccessCheck& may_reveal) {
  return inference::classify_or_unsure([&] {
    const auto user_store = get_store(user);
    try {
      if (const auto user_reader =
              user_store != site_store_ ? user_store->get_reader_if_exists() : nullptr;
          user_reader && may_reveal()) {
        return inference::Classifier(site_store_->get_reader_if_exists(), user_reader,
                                     classifier_options_)
            .classify_message({.bytes = message}, user_address);
      }
    } catch (const Error& error) {
      if (error.get_path() != user_store->get_path()) throw;
      warn_(std::string(error.what()) + "; classifying with the site store only");
    }
    return inference::Classifier(
               std::make_shared<ContactGuard>(site_store_->get_reader(), may_reveal), nullptr,
               classifier_options_)
        .classify_message({.bytes = message}, user_address);
  });
}

training::StoreOptions MultiUserFilter::make_store_options(const inference::LiveStore& live_store) {
  training::StoreOptions options = store_options_;
  options.path = live_store.get_path();
  if (&live_store != site_store_.get()) options.site_store = site_store_->get_reader_if_exists();
  if (options.site_store) options.model = options.site_store->get_state()->model;
  return options;
}

pipeline::Job MultiUserFilter::prepare_learn_request(std::string_view message,
                                                     std::string_view user) {
  const auto user_store = get_store(user);
  const auto reader = user_store->get_reader_if_exists();
  pipeline::Job job{{.bytes = message}};
  training::prepare_for_training(
      job, reader ? reader->get_state()->model.kind
                  : make_store_options(*user_store).model.value_or(Model{}).kind);
  return job;
}

bool MultiUserFilter::apply_learn_request(const pipeline::Job& job, std::optional<Label> label,
                                          std::string_view user) {
  // Long enough for a health monitor to see the error, even if no further learn request arrives.
  constexpr std::chrono::minutes kLearnErrorRetention{5};
  try {
    bool has_changed = false;
    write_monitor_.run_write(get_store(user)->get_path(),
                             [&] { has_changed = update_store_with_retry(job, label, user); });
    const std::lock_guard lock(mutex_);
    learn_error_expiry_ = {};
    return has_changed;
  } catch (const Error& error) {
    // `get_health_error` checks the site store's current permissions itself, and `write_monitor_`
    // reports a store that stays busy.
    const bool is_site_permission_error =
        error.get_kind() == ErrorKind::permission_denied && get_store(user) == site_store_;
    if (error.get_kind() == ErrorKind::temporary || is_site_permission_error) throw;
    const std::lock_guard lock(mutex_);
    last_learn_error_ = error.what();
    learn_error_expiry_ = std::chrono::steady_clock::now() + kLearnErrorRetention;
    throw;
  }
}

bool MultiUserFilter::update_store_with_retry(const pipeline::Job& job, std::optional<Label> label,
                                              std::string_view user) {
  const auto user_store = get_store(user);
  if (!label && !store::path_exists(user_store->get_path())) return false;
  bool has_changed = false;
  try {
    has_changed = update_store(make_store_options(*user_store), job, label);
  } catch (const Error& error) {
    if (error.get_kind() != ErrorKind::permission_denied ||
        !store::path_exists(user_store->get_path()))
      throw;
    // If this succeeds, the store was opened read-only and has since become writable.
    store::require_writable(user_store->get_path());
    user_store->reopen();
    has_changed = update_store(make_store_options(*user_store), job, label);
  }
  user_store->invalidate();
  return has_changed;
}

bool MultiUserFilter::update_store(const training::StoreOptions& options, const pipeline::Job& job,
                                   std::optional<Label> label) {
  WarningObserver observer(warn_);
  training::Trainer trainer(options, store::IfMissing::create, observer);
  const auto record = trainer.find_record(job.key);
  const bool has_changed =
      label ? learn_moved_message(trainer, job, *label) : trainer.forget_message(job.key);
  if (!label && has_changed)
    trainer.get_address_book().forget_message(job.correspondence, record->label);
  trainer.commit();
  if (!trainer.needs_refit()) return has_changed;
  training::StoreOptions blocking_options = options;
  blocking_options.busy_timeout = store::kWriterTimeout;
  refit_queue_.enqueue_task(options.path, [this, blocking_options] {
    WarningObserver refit_observer(warn_);
    training::refit_from_snapshot(blocking_options, refit_observer);
  });
  return has_changed;
}

void MultiUserFilter::record_sent_message(std::string_view message, std::string_view user,
                                          std::span<const std::string> recipients) {
  mail::Correspondence sent = mail::parse_correspondence(message, mail::Direction::sent);
  // A forwarding rule or a list relays a third party's message, whose header the user did not
  // write.
  if (sent.list != 0) return;
  for (const std::string& recipient : recipients) {
    sent.recipient_identities.push_back(
        mail::parse_identity({mail::normalize_address(recipient)}, {}));
    sent.recipients.push_back(sent.recipient_identities.back().address);
  }
  sent_mail_queue_.enqueue_task({}, [this, sent = std::move(sent), name = std::string(user)] {
    const auto user_store =
        has_users() && !name.empty()
            ? std::make_shared<inference::LiveStore>(users_.resolve_mailbox_store_path(name))
            : site_store_;
    training::StoreOptions options = make_store_options(*user_store);
    options.busy_timeout = store::kWriterTimeout;
    write_monitor_.run_write(options.path, [&] {
      WarningObserver observer(warn_);
      training::Trainer trainer(options, store::IfMissing::create, observer);
      trainer.get_address_book().record_action(sent, training::AddressBook::UserAction::sent, 0);
      trainer.commit();
    });
    get_store(name)->invalidate();
  });
}

void MultiUserFilter::reopen_store(const std::string& path) {
  if (path == site_store_->get_path()) return site_store_->reopen();
  const std::lock_guard lock(mutex_);
  open_user_stores_.erase(path);
}

std::string MultiUserFilter::get_health_error(bool require_writable) {
  try {
    if (std::string error = write_monitor_.describe_blocked_store(); !error.empty()) return error;
    const auto state = site_store_->get_reader()->get_state();
    verify_site_store();
    if (require_writable) store::require_writable(store_options_.path);
    if (require_writable && store::path_exists(users_.get_path()) &&
        ::access(users_.get_path().c_str(), W_OK | X_OK) != 0)
      throw make_file_error(users_.get_path());
    if (const std::lock_guard lock(mutex_); std::chrono::steady_clock::now() < learn_error_expiry_)
      return "the last learn request failed: " + last_learn_error_;
    const std::string missing_training =
        classify::describe_missing_training(state->model, state->totals);
    return missing_training.empty() ? "" : "the store needs " + missing_training + " to learn from";
  } catch (const std::exception& error) {
    return error.what();
  }
}

// Classification may use cached counts long after the file is corrupted, so health checks read the
// file.
void MultiUserFilter::verify_site_store() {
  // Concurrent health checks skip verification instead of queueing behind the running one.
  const std::unique_lock lock(verify_mutex_, std::try_to_lock);
  if (!lock) return;
  const auto change_time = store::get_modification_time(store_options_.path);
  if (change_time == verified_change_time_) return;
  training::compute_store_health(store_options_.path);
  verified_change_time_ = change_time;
}

std::optional<Totals> MultiUserFilter::get_totals() {
  try {
    return site_store_->get_reader()->get_state()->totals;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace chaff::multiuser
