#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/inference/count_source.hpp"

namespace chaff::multiuser {

/// Returns whether a verdict may reveal users' data. Called only if there is data to reveal.
using AccessCheck = std::function<bool()>;

/// A view of a store that has no contacts unless `may_reveal` allows them.
class ContactGuard final : public inference::CountSource {
 public:
  /// `may_reveal` must outlive this object.
  ContactGuard(std::shared_ptr<inference::CountSource> source, const AccessCheck& may_reveal)
      : source_(std::move(source)), may_reveal_(may_reveal) {}

  [[nodiscard]] std::shared_ptr<const store::State> get_state() const override {
    return source_->get_state();
  }
  std::vector<inference::LookupResult> read(std::span<const Features* const> messages) override {
    return source_->read(messages);
  }
  using CountSource::read;

  std::vector<Counts> read_tallies(std::span<const FeatureId> ids) override {
    return source_->read_tallies(ids);
  }

  std::vector<store::Contact> read_contacts(std::span<const FeatureId> row_ids) override {
    std::vector<store::Contact> contacts = source_->read_contacts(row_ids);
    const bool has_match = std::ranges::any_of(contacts, [](const store::Contact& contact) {
      return contact.relation != store::Contact{}.relation;
    });
    if (!has_match || !may_reveal_()) contacts.clear();
    return contacts;
  }

 private:
  std::shared_ptr<inference::CountSource> source_;
  const AccessCheck& may_reveal_;
};

}  // namespace chaff::multiuser
