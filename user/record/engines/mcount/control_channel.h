/* Answers the runtime's requests: which patches to make, and which execs to follow. */
#pragma once

#include "user/record/engines/mcount/exec_injection.h"
#include "user/record/engines/mcount/task_registry.h"

/* A process that is on its way into a new program. */
struct pending_exec {
	uint32_t process;
	uint32_t age;
};

struct control_channel {
	struct task_registry *registry;
	index_vec waiting; /* requests that there was no room to answer yet */
	index_vec quick; /* those that need no blocks for their answer */
	struct table patch_samples; /* see lost_patches.h */
	uint32_t checks;
	struct table by_task; /* each struct patch_sender */
	VEC(struct pending_exec) execs;
	exec_injections injections;
	/* If the recorder patches by itself: called in place of sending patches. */
	void (*on_libraries)(void *context, struct task *task);
	void *context;
	uint64_t unanswered; /* execs after which no hello came from the runtime */
};

/* Takes an announced block that is not BLOCK_RECORDS. */
void control_channel_take(struct control_channel *channel, uint32_t block);

/* Answers what is waiting. Returns whether an exchange is under way. */
bool control_channel_run(struct control_channel *channel);

/* Forgets the tasks that have died in the middle of an exchange or an exec. Call it every 50 ms. */
void control_channel_check(struct control_channel *channel);
void control_channel_free(struct control_channel *channel);
