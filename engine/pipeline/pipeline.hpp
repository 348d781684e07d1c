#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "engine/inference/classification_result.hpp"
#include "engine/inference/parsed_message.hpp"
#include "engine/pipeline/observer.hpp"
#include "mail/mailbox/item.hpp"
#include "mail/message/correspondence.hpp"

// Reads on one thread and processes on all threads. Items are copied into batches. Each batch is
// filled, queued, processed on any thread, and then finished on the calling thread in input order.
namespace chaff::pipeline {

inline constexpr unsigned kMaxJobs = 256;

/// The attributes of a message that the store needs in addition to its features.
struct MessageKey {
  /// The message's key in the training set.
  std::uint64_t message_digest = 0;
  /// The digest of the spam report that wrapped the message, or 0. Release 0.1 learned the report
  /// instead of the message.
  std::uint64_t wrapper_digest = 0;
  /// Unix time in seconds, or 0 if unknown.
  std::int64_t arrival_time = 0;
};

/// An item in the pipeline, and the results computed for it.
struct Job {
  mailbox::Item item;
  MessageKey key;
  Features features;
  inference::ClassificationResult
      result;  // `result.limits` is reported even without classification.
  bool has_attached_message = false;
  mail::Correspondence correspondence;
  /// For a message that is classified after the pipeline has run.
  std::unique_ptr<inference::ParsedMessage> parsed_message;
};

struct Stages {
  std::function<void(mailbox::Receiver&)> read;
  /// Runs on any thread.
  std::function<void(Job&)> process;
  /// Runs on the calling thread, in input order.
  std::function<void(Job&)> finish;
  /// Optional. Runs on several jobs at once, before `process`. If it is set, items are buffered
  /// until their batch is submitted.
  std::function<void(std::span<Job>)> process_batch;
};

/// Runs each item through `stages`, on up to `thread_count` threads. The calls to `finish` do not
/// depend on `thread_count`, and memory use does not depend on the input size.
void run_pipeline(const Stages& stages, unsigned thread_count, Observer& observer);

/// Returns the number of CPU cores that this process may use.
unsigned count_available_cores();

}  // namespace chaff::pipeline
