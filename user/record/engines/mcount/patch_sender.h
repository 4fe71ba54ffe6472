/* Sends the runtime the commands that patch a process's new code, over several answers. */
#pragma once

#include "user/record/engines/mcount/pool.h"
#include "user/record/tasks/tasks.h"

/* One task's exchange with the recorder. To be zeroed, but for the first member. */
struct patch_sender {
	struct pool *pool;
	index_vec blocks; /* of the answer that the runtime is reading */
	struct area area; /* that is being made; without a binary if none is */
	byte_vec bytes; /* its contents, once it has an address */
	size_t sent, used; /* of those, and of the last block */
	uint32_t request; /* the block that was last answered */
	bool over; /* once the runtime has read this answer */
};

/* Puts the next commands in `blocks`. Returns whether the runtime is to ask again. */
bool patch_sender_answer(struct patch_sender *sender, struct tasks *tasks, struct task *task,
			 const struct block *request);
/* Gives `blocks` back to the pool, once the runtime has read them. */
void patch_sender_recycle(struct patch_sender *sender);
void patch_sender_free(void *sender);

/* A program may also map a part of its own file as code; only a whole image is patched. */
bool mapping_is_patchable(const struct process *process, const struct mapping *mapping);

/* Whether it is, and has no area yet. */
bool mapping_awaits_patches(const struct process *process, const struct mapping *mapping);
