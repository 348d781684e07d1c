#include "mail/mailbox/item.hpp"

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "mail/message/message_digest.hpp"

namespace chaff::mailbox {

std::uint64_t compute_item_digest(const Item& item) {
  if (item.kind == ItemKind::message) return mail::compute_message_digest(item.bytes);
  std::uint64_t categories_hash = 0;  // A sum, so that the order of the options does not matter.
  for (const auto& [column, value] : item.categories) {
    categories_hash +=
        compute_stable_hash(ascii::to_lower(value), compute_stable_hash(ascii::to_lower(column)));
  }
  return compute_stable_hash(item.bytes,
                             compute_stable_hash("row", categories_hash + item.duplicate_index));
}

}  // namespace chaff::mailbox
