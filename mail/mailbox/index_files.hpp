#pragma once

#include <string_view>

namespace chaff::mailbox {

/// Whether `name` is that of an index or metadata file of a mail server, mail client or desktop.
bool is_index_file(std::string_view name);

/// Like `is_index_file`, for a directory.
bool is_index_directory(std::string_view name);

}  // namespace chaff::mailbox
