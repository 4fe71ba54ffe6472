/* Symbolizes and classifies kernel stacks, with a cache. */
#pragma once

#include "user/base/table.h"
#include "user/record/host/bpf/bpf_session.h"
#include "user/store/event_values/waits.h"

struct kernel_stack {
	char *text; /* as in struct wait_start; NULL if no frame has a name */
	enum party_kind actor; /* PARTY_TASK if it is the running task's own work */
	const char *purpose; /* of an interrupt or a softirq, or NULL */
	bool is_loopback; /* a softirq that delivers what the running task has just sent */
};

/* A zeroed one is empty. */
struct kernel_stacks {
	struct table symbols, stacks;
};

/* The result lasts until the next call. */
const struct kernel_stack *kernel_stacks_find(struct kernel_stacks *known, struct bpf_session *bpf,
					      const __u64 *addresses, size_t count);
void kernel_stacks_free(struct kernel_stacks *known);
