#pragma once

#include <span>
#include <string>
#include <string_view>

#include "mail/message/header.hpp"

namespace chaff::mail {

/// Returns the fields that the recipient's systems added: those above the Received field that
/// records arrival from an external host. A sender can forge any field below it, but none above.
/// Returns all of `fields` if there is no such Received field.
std::span<const Field> get_local_delivery_fields(std::span<const Field> fields);

/// Returns the registrable domain of the server that accepted the message from an external host, or
/// else of the last one that handled it. Empty if no Received field names one.
std::string find_receiver_domain(std::span<const Field> fields);

/// Whether the Received value `received` records final delivery to a mailbox, which follows any
/// milter.
bool is_final_delivery(std::string_view received);

}  // namespace chaff::mail
