#include "engine/training/preprocessing.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/inference/item_features.hpp"
#include "mail/message/attached_messages.hpp"
#include "mail/message/message_digest.hpp"

namespace chaff::training {
namespace {

// If the message of `job` is a SpamAssassin report, updates the job's key and returns the attached
// original.
std::optional<std::string> unwrap_spam_report(pipeline::Job& job) {
  if (job.item.kind != mailbox::ItemKind::message) return std::nullopt;
  auto report = mail::split_spam_report(job.item.bytes);
  if (!report) return std::nullopt;
  job.key = {mail::compute_message_digest(report->original), job.key.message_digest};
  return std::move(report->original);
}

void parse_correspondence(pipeline::Job& job, std::optional<mail::SenderHeader> sender_header) {
  if (job.item.kind != mailbox::ItemKind::message) return;
  job.correspondence = mail::parse_correspondence(
      job.item.bytes, job.item.is_sent ? mail::Direction::sent : mail::Direction::received,
      std::move(sender_header));
}

}  // namespace

void prepare_for_training(pipeline::Job& job, ModelKind model, tokenizer::Purpose purpose) {
  job.key.message_digest = mailbox::compute_item_digest(job.item);
  tokenizer::TokenizedMessage tokenized =
      inference::tokenize_item(job.item, model, nullptr, purpose);
  parse_correspondence(job, std::move(tokenized.sender_header));
  if (const auto original = tokenized.has_attached_message ? unwrap_spam_report(job) : std::nullopt)
    tokenized = tokenizer::tokenize_message(*original, model, nullptr, purpose);
  job.features = std::move(tokenized.features);
  // Keeps only the text of sent mail; otherwise spam that forges the user's address would score as
  // ham.
  if (job.item.is_sent && model == ModelKind::standard) {
    for (const Group group : {Group::metadata, Group::tally}) remove_group(job.features, group);
  }
  job.result.limits = tokenized.limits;
  job.key.arrival_time = tokenized.arrival_time;
  job.has_attached_message = tokenized.has_attached_message;
}

void compute_message_key(pipeline::Job& job) {
  job.key.message_digest = mailbox::compute_item_digest(job.item);
  parse_correspondence(job, std::nullopt);
  unwrap_spam_report(job);
}

void SentMessageMarker::on_item(const mailbox::Item& item) {
  mailbox::Item sent_item = item;
  sent_item.is_sent = true;
  ForwardingReceiver::on_item(sent_item);
}

void AttachedMessageExtractor::on_item(const mailbox::Item& item) {
  const std::vector<std::string> attached_messages =
      item.kind == mailbox::ItemKind::message ? mail::extract_attached_messages(item.bytes)
                                              : std::vector<std::string>{};
  if (attached_messages.empty()) on_skipped(item.name, "no message is attached to it");
  for (const std::string& message : attached_messages) {
    ForwardingReceiver::on_item({.name = item.name,
                                 .bytes = message,
                                 .label = item.label,
                                 .stored_bytes = item.stored_bytes / attached_messages.size(),
                                 .is_sent = item.is_sent});
  }
}

}  // namespace chaff::training
