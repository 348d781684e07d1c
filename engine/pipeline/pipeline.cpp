#include "engine/pipeline/pipeline.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <exception>
#include <memory>
#include <optional>

#include "engine/pipeline/worker_pool.hpp"

namespace chaff::pipeline {
namespace {

// Starting the threads costs about as much as processing this many messages.
constexpr std::size_t kItemsBeforeThreads = 16;
// Large enough to amortize the cost of queueing, and small enough to fit in the CPU cache.
constexpr std::size_t kBatchBytes = std::size_t{192} << 10;
constexpr std::size_t kMaxBatchItems = 256;
constexpr std::size_t kMaxBatchesPerThread = 4;
constexpr std::size_t kMaxBytesInFlight = std::size_t{64} << 20;

// A sequence of jobs, and the buffer that their items point into.
class Batch {
 public:
  explicit Batch(std::size_t capacity) { bytes_.reserve(capacity); }

  static std::size_t get_item_size(const mailbox::Item& item) {
    return item.name.size() + item.bytes.size();
  }

  [[nodiscard]] bool has_capacity_for(const mailbox::Item& item) const {
    return jobs_.size() < kMaxBatchItems &&
           bytes_.size() + get_item_size(item) <= bytes_.capacity();
  }

  void add(mailbox::Item item) {
    item.name = copy_to_buffer(item.name);
    item.bytes = copy_to_buffer(item.bytes);
    if (!item.categories.empty()) {
      item.categories = categories_.emplace_back(item.categories.begin(), item.categories.end());
    }
    jobs_.push_back({item});
  }

  void process_jobs(const Stages& stages) {
    const bool has_batch_failed = stages.process_batch && !try_process_batch(stages);
    for (; processed_count_ < jobs_.size(); ++processed_count_) {
      if (has_batch_failed) stages.process_batch({&jobs_[processed_count_], 1});
      stages.process(jobs_[processed_count_]);
    }
  }

  /// Returns all jobs or, if processing threw, those before the job that failed.
  std::span<Job> get_processed_jobs() { return std::span(jobs_).first(processed_count_); }
  [[nodiscard]] std::size_t get_capacity() const { return bytes_.capacity(); }

 private:
  bool try_process_batch(const Stages& stages) {
    try {
      stages.process_batch(jobs_);
      return true;
    } catch (const Error&) {
      return false;  // The caller retries each job, so those before the failing one complete.
    }
  }

  std::string_view copy_to_buffer(std::string_view text) {
    bytes_.insert(bytes_.end(), text.begin(), text.end());
    return {bytes_.data() + bytes_.size() - text.size(), text.size()};
  }

  std::vector<char> bytes_;  // Never exceeds its initial capacity.
  std::vector<std::vector<Category>> categories_;
  std::vector<Job> jobs_;
  std::size_t processed_count_ = 0;
};

// The calling thread reads items and finishes jobs, and also processes batches when it would
// otherwise block.
class Pipeline : public mailbox::Receiver {
 public:
  Pipeline(const Stages& stages, unsigned thread_count, Observer& observer)
      : stages_(stages), thread_count_(thread_count), observer_(observer) {}

  void run() {
    try {
      stages_.read(*this);
    } catch (...) {
      // Finishes the items read before an error in the source, to match single-threaded behavior.
      if (!is_finishing_) drain();
      throw;
    }
    drain();
  }

  void on_item(const mailbox::Item& item) override {
    const bool is_single_threaded = thread_count_ == 1 || ++item_count_ <= kItemsBeforeThreads;
    // A large item is not copied if no other thread will process it.
    if (is_single_threaded &&
        (!stages_.process_batch || Batch::get_item_size(item) > kBatchBytes)) {
      drain();
      Job job{item};
      if (stages_.process_batch) stages_.process_batch({&job, 1});
      stages_.process(job);
      return finish_job(job);
    }
    if (current_batch_ && !current_batch_->has_capacity_for(item)) submit_batch();
    while (in_flight_.size() >= thread_count_ * kMaxBatchesPerThread ||
           bytes_in_flight_ > kMaxBytesInFlight) {
      finish_oldest_batch();
    }
    if (!current_batch_)
      current_batch_ = std::make_unique<Batch>(std::max(kBatchBytes, Batch::get_item_size(item)));
    current_batch_->add(item);
  }

  void on_file_error(const Error& error) override { observer_.on_file_error(error); }
  void on_skipped(std::string_view name, std::string_view reason) override {
    observer_.on_skipped(name, reason);
  }

 private:
  struct InFlightBatch {
    std::unique_ptr<Batch> batch;
    std::future<void> completion;
  };

  void finish_job(Job& job) {
    stages_.finish(job);
    observer_.on_message_done(job.item.name, job.item.stored_bytes, job.result.limits);
  }

  void submit_batch() {
    if (item_count_ > kItemsBeforeThreads) pool_.start_threads(thread_count_ - 1);
    bytes_in_flight_ += current_batch_->get_capacity();
    InFlightBatch& submitted =
        in_flight_.emplace_back(InFlightBatch{std::move(current_batch_), {}});
    submitted.completion = pool_.submit(std::packaged_task<void()>(
        [this, batch = submitted.batch.get()] { batch->process_jobs(stages_); }));
  }

  void finish_oldest_batch() {
    is_finishing_ = true;
    auto& [batch, completion] = in_flight_.front();
    while (completion.wait_for(std::chrono::seconds(0)) != std::future_status::ready &&
           pool_.run_pending_task()) {
    }
    completion.wait();
    for (Job& job : batch->get_processed_jobs()) finish_job(job);
    completion.get();
    bytes_in_flight_ -= batch->get_capacity();
    in_flight_.pop_front();
    is_finishing_ = false;
  }

  void drain() {
    if (current_batch_) submit_batch();
    while (!in_flight_.empty()) finish_oldest_batch();
  }

  const Stages& stages_;
  unsigned thread_count_;
  Observer& observer_;
  std::size_t item_count_ = 0;
  std::size_t bytes_in_flight_ = 0;
  bool is_finishing_ = false;
  std::unique_ptr<Batch> current_batch_;
  std::deque<InFlightBatch> in_flight_;
  WorkerPool pool_;  // Declared last, so its threads are joined before the batches are destroyed.
};

}  // namespace

void run_pipeline(const Stages& stages, unsigned thread_count, Observer& observer) {
  Pipeline(stages, thread_count, observer).run();
}

unsigned count_available_cores() {
  cpu_set_t cpu_set;
  if (::sched_getaffinity(0, sizeof cpu_set, &cpu_set) != 0) return 1;
  return std::clamp(static_cast<unsigned>(CPU_COUNT(&cpu_set)), 1U, kMaxJobs);
}

}  // namespace chaff::pipeline
