#pragma once

#include <string>

#include "mail/mailbox/item.hpp"
#include "mail/table/table_layout.hpp"

namespace chaff::table {

/// Passes each row of the CSV or TSV file at `path` to `receiver`. A malformed or ambiguous row
/// throws an `Error` that names its line.
void read_table(const std::string& path, const TableOptions& options, mailbox::Receiver& receiver);

}  // namespace chaff::table
