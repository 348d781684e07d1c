#include "engine/training/trainer.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/io/temporary_directory.hpp"
#include "engine/inference/store_reader.hpp"
#include "engine/training/refit.hpp"
#include "engine/training/verification.hpp"
#include "store/counts.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

using training::Trainer;

Features make_features(std::uint64_t message_digest) {
  std::mt19937 random_engine(static_cast<unsigned>(message_digest));
  Features features{{}, {{Group::body, 30}, {Group::metadata, 10}}};
  for (FeatureId i = 0; i < 40; ++i) {
    features.ids.push_back((i * 50 + static_cast<FeatureId>(random_engine() % 50) + 1) *
                           2654435761U);
  }
  return features;
}

std::pair<Totals, std::vector<FeatureCounts>> read_store_contents(const std::string& path) {
  const auto database = store::open_for_reading(path);
  std::vector<FeatureCounts> all_counts;
  store::read_all_counts(*database, [&all_counts](auto entries) {
    all_counts.insert(all_counts.end(), entries.begin(), entries.end());
  });
  return {store::read_state(*database).totals, all_counts};
}

template <typename Change>
void apply_and_commit(const training::StoreOptions& options, Change change) {
  pipeline::Observer observer;
  Trainer trainer(options, store::IfMissing::create, observer);
  change(trainer);
  trainer.commit();
}

TEST_CASE("after a refit, any history equals training from scratch on the remaining records") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    const TemporaryDirectory temporary_directory;
    const Model model{seed % 3 == 2 ? ModelKind::textbook : ModelKind::standard, {}};
    const training::StoreOptions incremental_options{temporary_directory.get_file_path("lived"),
                                                     model};
    std::mt19937 random_engine(seed);
    std::map<std::uint64_t, std::pair<Label, LabelConfidence>> expected_records;
    const auto apply_random_change = [&](Trainer& trainer) {
      const std::uint64_t message_digest = random_engine() % 600;
      if (random_engine() % 4 == 0) {
        CHECK(trainer.forget_message({message_digest}) ==
              (expected_records.erase(message_digest) == 1));
      } else {
        const Label label = random_engine() % 2 == 0 ? Label::spam : Label::ham;
        const LabelConfidence confidence =
            random_engine() % 3 == 0 ? LabelConfidence::verified : LabelConfidence::unverified;
        if (confidence >= expected_records[message_digest].second)
          expected_records[message_digest] = {label, confidence};
        trainer.learn_message({message_digest}, label, confidence, make_features(message_digest));
      }
    };
    for (int transaction_index = 0; transaction_index < 40; ++transaction_index) {
      apply_and_commit(incremental_options, [&](Trainer& trainer) {
        for (int remaining_changes = transaction_index % 8 == 0 ? 150 : 1; remaining_changes > 0;
             --remaining_changes)
          apply_random_change(trainer);
      });
    }
    pipeline::Observer observer;
    CHECK(training::verify_store(incremental_options.path, observer).get_total_messages() ==
          std::ssize(expected_records));
    apply_and_commit(incremental_options, [](Trainer& trainer) { trainer.refit(); });
    apply_and_commit({temporary_directory.get_file_path("fresh"), model}, [&](Trainer& trainer) {
      for (const auto& [message_digest, record] : expected_records)
        trainer.learn_message({message_digest}, record.first, record.second,
                              make_features(message_digest));
    });
    CHECK(read_store_contents(incremental_options.path) ==
          read_store_contents(temporary_directory.get_file_path("fresh")));
  }
}

void learn_sample_messages(Trainer& trainer) {
  for (std::uint64_t i = 0; i < 400; ++i)
    trainer.learn_message({i}, i % 2 == 0 ? Label::spam : Label::ham, LabelConfidence::unverified,
                          make_features(i));
}

TEST_CASE("forget exactly reverses learn, and an uncommitted change has no effect") {
  const TemporaryDirectory temporary_directory;
  const training::StoreOptions options{temporary_directory.get_file_path("store")};
  apply_and_commit(options, learn_sample_messages);
  const auto initial_contents = read_store_contents(options.path);
  apply_and_commit(options, [](Trainer& trainer) {
    trainer.learn_message({999}, Label::spam, LabelConfidence::unverified, make_features(999));
  });
  CHECK(read_store_contents(options.path) != initial_contents);
  apply_and_commit(options, [](Trainer& trainer) { trainer.forget_message({999}); });
  CHECK(read_store_contents(options.path) == initial_contents);
  {
    pipeline::Observer observer;
    Trainer(options, store::IfMissing::fail, observer).forget_message({1});
  }
  CHECK(read_store_contents(options.path) == initial_contents);
}

TEST_CASE("counts match the training set before and after small changes move to separate rows") {
  const TemporaryDirectory temporary_directory;
  const training::StoreOptions options{.path = temporary_directory.get_file_path("store"),
                                       .refit_policy = training::RefitPolicy::deferred};
  apply_and_commit(options, learn_sample_messages);
  pipeline::Observer null_observer;
  for (std::uint64_t message_digest = 1000; message_digest < 1030; ++message_digest) {
    Features features = make_features(message_digest);
    for (FeatureId i = 1; i <= 400; ++i)
      features.ids.push_back((static_cast<FeatureId>(message_digest) * 400 + i) * 2654435761U);
    features.runs.back().size += 400;
    apply_and_commit(options, [&](Trainer& trainer) {
      trainer.learn_message({message_digest}, Label::spam, LabelConfidence::unverified, features);
      if (message_digest % 3 == 0) trainer.forget_message({message_digest - 2});
    });
    REQUIRE(training::verify_store(options.path, null_observer).message_counts.ham == 200);
    const std::vector<Counts> counts = inference::StoreReader(options.path).read(features).counts;
    REQUIRE(counts.back().spam > 0);
  }
}

TEST_CASE("a refit computed without the lock preserves concurrent learn and forget changes") {
  const TemporaryDirectory temporary_directory;
  const training::StoreOptions options{.path = temporary_directory.get_file_path("store"),
                                       .refit_policy = training::RefitPolicy::deferred};
  apply_and_commit(options, learn_sample_messages);
  struct ConcurrentChangeObserver : pipeline::Observer {
    std::function<void()> change;
    void on_progress(std::string_view /*stage*/, std::size_t completed_count,
                     std::size_t /*total*/) override {
      if (completed_count == 1) change();
    }
  } concurrent_observer;
  concurrent_observer.change = [&] {
    apply_and_commit(options, [](Trainer& trainer) {
      trainer.forget_message({399});
      trainer.learn_message({1}, Label::spam, LabelConfidence::verified, make_features(1));
      trainer.learn_message({999}, Label::spam, LabelConfidence::verified, make_features(999));
    });
  };
  training::refit_from_snapshot(options, concurrent_observer);
  pipeline::Observer null_observer;
  CHECK(training::verify_store(options.path, null_observer).message_counts ==
        PerClass<std::int64_t>{202, 198});
}

TEST_CASE("a reader with cached counts observes small changes and refits after a refresh") {
  const TemporaryDirectory temporary_directory;
  const training::StoreOptions options{temporary_directory.get_file_path("store")};
  apply_and_commit(options, learn_sample_messages);
  inference::StoreReader cached_reader(options.path);
  const Features probe_features = make_features(999);
  const auto check_reader_refreshes = [&](auto change) {
    for (int i = 0; i < 100; ++i) cached_reader.read(probe_features);
    const auto previous_counts = cached_reader.read(probe_features).counts;
    apply_and_commit(options, change);
    cached_reader.refresh();
    CHECK(cached_reader.read(probe_features).counts != previous_counts);
    CHECK(cached_reader.read(probe_features).counts ==
          inference::StoreReader(options.path).read(probe_features).counts);
  };
  check_reader_refreshes([&](Trainer& trainer) {
    trainer.learn_message({999}, Label::spam, LabelConfidence::unverified, probe_features);
  });
  check_reader_refreshes([](Trainer& trainer) { trainer.refit(); });
}

}  // namespace
}  // namespace chaff::test
