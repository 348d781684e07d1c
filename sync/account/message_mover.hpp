#pragma once

// Classifies new mail, and moves messages that are in the wrong folder.
//
// A move is recorded as begun before the command is sent. Without the MOVE extension it is also
// recorded as copied, before the original is deleted. So after a crash at any point the message is
// in at least one folder, and the next sync cycle does not mistake the move for the user's.

#include "sync/account/batch.hpp"

namespace chaff::account {

void filter_new_messages(SyncContext& context, std::span<const NewMessage> new_messages);

/// Expunges originals that were copied and marked as deleted by an interrupted move.
void finish_interrupted_moves(SyncContext& context);

}  // namespace chaff::account
