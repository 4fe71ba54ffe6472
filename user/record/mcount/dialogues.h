/* Answers the runtime's requests: which patches to make, and which execs to follow. */
#pragma once

#include "user/record/mcount/lost_patches.h"

/* A process that is on its way into a new program. */
struct pending_exec {
	uint32_t process;
	uint32_t age;
};

struct dialogues {
	struct streams *streams;
	index_vec waiting; /* requests that there was no room to answer yet */
	index_vec quick; /* those that a number answers */
	struct lost_patches lost_patches;
	uint32_t checks;
	struct table by_task; /* what is being sent */
	VEC(struct pending_exec) execs;
	uint64_t unanswered; /* those that ended before the runtime had greeted from there */
};

/* Takes an announced block that is not BLOCK_RECORDS. */
void dialogues_take(struct dialogues *dialogues, uint32_t block);

/* Answers what is waiting. Returns whether a dialogue is under way. */
bool dialogues_run(struct dialogues *dialogues);

/* Forgets the tasks that have died in the middle of a dialogue or an exec. Call it every 50 ms. */
void dialogues_check(struct dialogues *dialogues);
void dialogues_free(struct dialogues *dialogues);
