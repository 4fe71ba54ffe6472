/* Which of the BPF programs a recording needs beside that of the probes, and where they attach. */
#pragma once

#include "user/plan/selection/selection.h"

struct bpf_link;
struct programs;

struct tracepoints {
	VEC(struct bpf_link *) links;
	struct bpf_link *search, *sleepers; /* the iterators among them, when attaching */
	VEC(int) clocks; /* the perf events of those that take samples */
};

/* Before the programs are loaded. */
void tracepoints_choose(struct programs *programs, const struct selection *selection,
			bool with_uprobes);

/* These return 0 or an undescribed negative errno. */
int tracepoints_attach(struct tracepoints *tracepoints, struct programs *programs);
int tracepoints_set_clock(struct tracepoints *tracepoints, const struct programs *programs,
			  uint64_t period);
void tracepoints_detach(struct tracepoints *tracepoints);
