#pragma once

// Preprocessing: converts a stored message into its key and training features.

#include "engine/pipeline/pipeline.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::training {

/// Pipeline worker step for training: computes the message digest and features of `job`. For a
/// SpamAssassin report it uses the attached original, because the report itself never arrives as
/// incoming mail.
void prepare_for_training(pipeline::Job& job, ModelKind model,
                          tokenizer::Purpose purpose = tokenizer::Purpose::learn);

/// Like `prepare_for_training`, but extracts no features. Sufficient to forget a message.
void compute_message_key(pipeline::Job& job);

/// Forwards every callback to `next` unchanged.
class ForwardingReceiver : public mailbox::Receiver {
 public:
  explicit ForwardingReceiver(mailbox::Receiver& next) : next_(next) {}

  void on_item(const mailbox::Item& item) override { next_.on_item(item); }
  void on_file_error(const Error& error) override { next_.on_file_error(error); }
  void on_skipped(std::string_view name, std::string_view reason) override {
    next_.on_skipped(name, reason);
  }

 private:
  mailbox::Receiver& next_;
};

/// Forwards the messages attached to each item instead of the item itself.
struct AttachedMessageExtractor : ForwardingReceiver {
  using ForwardingReceiver::ForwardingReceiver;
  void on_item(const mailbox::Item& item) override;
};

/// Forwards each item with `is_sent` set.
struct SentMessageMarker : ForwardingReceiver {
  using ForwardingReceiver::ForwardingReceiver;
  void on_item(const mailbox::Item& item) override;
};

}  // namespace chaff::training
