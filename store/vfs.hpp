#pragma once

namespace chaff::store {

/// Makes SQLite see a write-ahead log that has a header but no frame as empty, which it is. A
/// writer that is killed after its first write leaves one. A reader without write access would
/// otherwise retry for 10 seconds and then fail, because SQLite's recovery ignores that header
/// while its validation reads it. Returns whether it succeeded.
bool register_store_vfs();

}  // namespace chaff::store
