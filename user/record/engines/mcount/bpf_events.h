/* The BPF programs beside the mcount engine: they supply the lifecycle, waits and kernel frames. */
#pragma once

#include "user/record/engines/mcount/task_events.h"
#include "user/record/host/memory_map.h"
#include "user/record/sources/scheduler/kernel_activity.h"

struct bpf_events {
	struct kernel_activity
		kernel_activity; /* its `bpf` is NULL if the programs are not in use */
	struct task_events *task_events;
	byte_vec records; /* each behind its size */
	size_t count;
	size_t dispatched; /* bytes of the records */
	uint64_t latest;
	uint32_t starting_task; /* the task that `regions` belong to, in this batch */
	region_vec regions;
};

/* Without privilege it does nothing, but fails if -k is given. */
int bpf_events_start(struct bpf_events *bpf_events, struct task_registry *registry);
void bpf_events_stop(struct bpf_events *bpf_events);

/*
 * The first reads records, and returns how many. The second passes them, and the sources' events,
 * to the streams; call it once new tasks have theirs. No stream may be drained beyond `until`, or
 * its calls would overtake its other events.
 */
size_t bpf_events_read(void *bpf_events);
void bpf_events_dispatch(void *bpf_events, uint64_t until);
