/* Where the threads of a stopped process will go on: their registers, and their signal frames. */
#pragma once

#include "user/record/host/ptrace/world_stop.h"

/* From a stack pointer up, as far as it could be read. */
struct stack_copy {
	uint64_t address;
	address_vec words;
	bool is_cut;
};

/* An address at which a thread will go on. */
struct resumption {
	uint64_t ip;
	struct halted_thread *thread; /* if it is in its registers */
	uint64_t place; /* or else, in a signal frame; that may be a stale one */
};

struct stopped_stacks {
	VEC(struct stack_copy) copies; /* parallel to the world's threads */
	VEC(struct resumption) resumptions;
};

/* Fills zeroed ones. */
void stopped_stacks_read(struct stopped_stacks *stacks, struct world *world);
void stopped_stacks_free(struct stopped_stacks *stacks);

void resumption_move(struct resumption *resumption, int memory, uint64_t ip);
