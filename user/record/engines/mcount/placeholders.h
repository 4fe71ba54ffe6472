/* Tasks that stand for no thread, and keep state for one whose records have yet to be read. */
#pragma once

#include "user/record/tasks/tasks.h"

/* To be zeroed, but for the first member. Leftover placeholders go with the other tasks. */
struct placeholders {
	struct tasks *tasks;
	struct table forks; /* by the runtime's number for the fork */
	struct table processes; /* by id */
	size_t saved_frames; /* in `forks` */
	uint32_t last_id;
};

/* Saves the mappings and the frames that `parent` has at a fork, for its child to inherit. */
void placeholders_save_fork(struct placeholders *all, struct task *parent, uint64_t number,
			    bool same_stack);
void placeholders_forget_fork(struct placeholders *all, uint64_t number);

/* From the first call to the second, a process lasts even while none of its tasks is known. */
void placeholders_keep_process(struct placeholders *all, uint32_t process);
void placeholders_release_process(struct placeholders *all, uint32_t process);
