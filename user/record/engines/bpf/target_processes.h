/* What the bpf engine does for -p alone: its set of processes, and --no-children. */
#pragma once

#include "user/record/engines/bpf/prober.h"
#include "user/record/host/target.h"

/* Before each search for tasks: tells the BPF programs which processes belong to the target now. */
void target_processes_update(struct prober *prober, const struct target *target);

/* After the searches: describes the target by what they found. Fails if none can be traced. */
int target_processes_settle(struct prober *prober, struct target *target);

struct left_children {
	uint32_t cleaned; /* how many */
	uint64_t due;
};

/* With --no-children, takes the breakpoints out of the children that have been forked lately. */
void target_processes_clean_children(struct prober *prober, struct left_children *children);
