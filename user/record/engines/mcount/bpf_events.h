/* The BPF programs beside the mcount engine: they supply the lifecycle, waits and kernel frames. */
#pragma once

#include "user/record/engines/mcount/task_events.h"
#include "user/record/host/memory_map.h"
#include "user/record/sources/scheduler/activities.h"

struct bpf_events {
	struct activities activities; /* its `bpf` is NULL if the programs are not in use */
	struct task_events *task_events;
	byte_vec records; /* each behind its size */
	size_t count;
	size_t handed; /* bytes of the records */
	uint64_t latest;
	uint32_t starter; /* the task whose regions these are, as of this batch */
	region_vec regions;
};

/* Without privilege it does nothing, unless the options cannot do without it. */
int bpf_events_start(struct bpf_events *bpf_events, struct task_registry *registry);
void bpf_events_stop(struct bpf_events *bpf_events);

/*
 * Records are first read, and handed out once the tasks that were born by then have their streams.
 * The first returns how many there are. The second also hands out what the sources have read. No
 * stream may be drained beyond `until`, or its calls would overtake its other events.
 */
size_t bpf_events_read(void *bpf_events);
void bpf_events_hand_out(void *bpf_events, uint64_t until);
