#pragma once

// Updates the saved UIDs and flags of an account with as few server requests as possible.

#include "engine/pipeline/observer.hpp"
#include "store/imap_state.hpp"
#include "sync/account/folders.hpp"
#include "sync/imap/client.hpp"

namespace chaff::account {

/// Without CONDSTORE, detecting a flag change requires fetching all flags. Only a `full` scan does
/// that.
enum class ScanDepth : std::uint8_t { incremental, full };

/// Returns whether anything has changed. A folder that the server refuses to open is reported and
/// marked as inaccessible, and its saved state is kept. In new folders only the newest messages
/// will be learned, so that the total stays within `max_messages`.
bool refresh_folder_state(imap::Client& client, FolderList& folders, store::ImapState& state,
                          ScanDepth scan_depth, std::int64_t max_messages,
                          pipeline::Observer& observer);

bool is_unchanged(const store::ImapFolder& folder_state, const imap::FolderStatus& status);

/// Returns a UID greater than every UID that the folder has assigned.
imap::Uid get_end_uid(const store::ImapFolder& folder_state);

}  // namespace chaff::account
