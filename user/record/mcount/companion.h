/* The BPF programs beside the mcount engine: they supply the lifecycle, waits and kernel frames. */
#pragma once

#include "user/record/mcount/chronicle.h"
#include "user/record/memory_map.h"
#include "user/record/sources/activities.h"

struct companion {
	struct activities activities; /* without a kernel if the programs are not in use */
	struct chronicle *chronicle;
	byte_vec records; /* each behind its size */
	size_t count;
	size_t handed; /* bytes of the records */
	uint64_t latest;
	uint32_t starter; /* the task whose regions these are, as of this batch */
	region_vec regions;
};

/* Without privilege it does nothing, unless the options cannot do without it. */
int companion_start(struct companion *companion, struct tasks *tasks);
void companion_stop(struct companion *companion);

/*
 * Records are first read, and handed out once the tasks that were born by then have their streams.
 * The first returns how many there are. The second also hands out what the sources have read. No
 * stream may be drained beyond `until`, or its calls would overtake its notices.
 */
size_t companion_read(struct companion *companion);
void companion_hand_out(struct companion *companion, struct streams *streams, uint64_t until);
