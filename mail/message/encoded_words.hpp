#pragma once

#include <string>
#include <string_view>

#include "mail/message/work_budget.hpp"

namespace chaff::mail {

/// Returns the field `value` as displayed: unfolded, with RFC 2047 encoded words decoded to UTF-8.
/// Adjacent words are joined before conversion, since senders split them inside multibyte
/// characters. Words remain encoded once `budget` is exhausted. Raw bytes that are not UTF-8 are
/// converted from `charset`, the message's charset.
std::string decode_field(std::string_view value, WorkBudget& budget, std::string_view charset = {});

}  // namespace chaff::mail
