#pragma once

#include <array>
#include <span>
#include <string>

namespace chaff::mailbox {

/// The keywords that the flags "a" to "z" represent in one folder, as Dovecot records them.
using KeywordTable = std::array<std::string, 26>;
KeywordTable read_keywords(const std::string& maildir);

/// Returns `keyword_table` with an unused letter assigned to each of `required_keywords` that it
/// lacks. Throws if no letter is available.
KeywordTable assign_keyword_letters(KeywordTable keyword_table,
                                    std::span<const std::string> required_keywords,
                                    const std::string& maildir);

/// Adds the missing `required_keywords` to the keyword file of `maildir`, under Dovecot's lock.
/// Returns whether any was missing.
bool add_keywords(const std::string& maildir, std::span<const std::string> required_keywords);

}  // namespace chaff::mailbox
