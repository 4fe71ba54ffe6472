/* Writes a recording to its destination, directly or through the flight recorder. */
#pragma once

#include "user/record/engines/engine.h"
#include "user/spec/storage_spec.h"
#include "user/transport/destination.h"

struct saving;

/* Gives the recorder its writer. Sets *saving even if it fails. */
int saving_begin(struct recorder *recorder, struct storage_spec *storage,
		 struct destination *destination, bool stores_sources, struct saving **saving);

/*
 * Called often, with a time before which all has been put. Puts the recording in place once the
 * program has started. Returns false, having said why, if nothing more can be kept.
 */
bool saving_work(struct saving *saving, uint64_t settled);

/* Once the tasks have ended: completes the recording, and frees the writer. Takes NULL too. */
int saving_finish(struct saving *saving);
