#pragma once

// Text that a gateway or another filter adds to a message. As features, it would teach that
// software's opinion. Only words from a fixed vocabulary are ever removed, so a sender who imitates
// such text hides nothing else by it.

#include <string>
#include <string_view>

namespace chaff::mail {

/// Returns `subject` without tags such as "[EXTERNAL]", "*** SPAM ***" or "{Spam?}", wherever they
/// are.
std::string remove_gateway_tags(std::string_view subject);

/// Replaces with spaces the warnings about an external sender in the first paragraphs of `text`,
/// and in its last one.
void blank_gateway_banners(std::string& text);

}  // namespace chaff::mail
