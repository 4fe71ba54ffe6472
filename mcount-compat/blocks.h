/*
 * The pool of shared blocks, and waiting for the recorder while its heartbeat goes on. Every step
 * is one atomic instruction, so a task that is killed blocks no other.
 */
#pragma once

#include "mcount-compat/runtime.h"

/* Maps the shared memory, and sets `pool`. Returns 0 or a negative errno. */
long blocks_attach(int segment, uint64_t size);

/* Puts zeroes in its place, since a thread may be in the middle of a hook. They say "no recorder".
 */
void blocks_detach(void);

uint64_t blocks_now(void);
struct block *blocks_at(uint32_t number);
uint32_t blocks_number(const struct block *block);
bool blocks_recorder_lives(void);

enum block_use {
	USE_ANY,
	USE_FIRST, /* as a task's first, which needs room for the task */
	USE_FIRST_AGAIN, /* by a task that has been refused, and waits for room no more */
};

/* Waits for a zeroed block. NULL if there will be none. */
struct block *blocks_take(enum block_use use);
void blocks_give_back(struct block *block);
void blocks_announce(struct block *block);

/* A wait for the recorder. It begins zeroed. */
struct wait {
	uint64_t last_step, silence;
	uint32_t beat;
};

/* Whether the recorder is gone, or has been silent for too long. */
bool waits_are_futile(void);

/* Waits a little for a futex to change from `seen`. Returns false instead if that is futile. */
bool waits_go_on(struct wait *wait, __u32 *word, uint32_t seen);
void waits_end(const struct wait *wait);
