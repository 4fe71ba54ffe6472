/* Brings the runtime and its patches into a process, and takes the patches out again. */
#pragma once

#include "user/record/injection/live_patches.h"

typedef VEC(struct placed_area) placed_area_vec;

/* One process, for as long as it runs one program. */
struct injection {
	struct world world; /* as of the last stop */
	int memory;
	struct image image;
	cave_vec caves, used_caves; /* the latter hold the stubs of a uktrace that was killed */
	struct spare_pages spare;
	uint64_t vdso;
	struct stopped_stacks stacks; /* as of the last change of patches */
	uint64_t time; /* of that */
	uint64_t longest_pause;
};

/* The fence may be NULL. Close it even after a failure. */
int injection_open(struct injection *injection, pid_t process, struct fence *fence);
void injection_close(struct injection *injection);

/* The generation of a process's patches, if it has joined that segment and has any; otherwise 0. */
uint32_t injection_read_generation(pid_t process, int segment);

/*
 * Has the process join if need be, and replaces its patches by those of the areas, whose first four
 * members are set. Earlier areas of the same session must have been planned for; see patch_plan.h.
 */
int injection_patch(struct injection *injection, const struct invitation *invitation,
		    placed_area_vec *areas, uint32_t generation);

/* Takes the patches out, and has the runtime leave. */
int injection_withdraw(struct injection *injection);

/* Withdraws what a uktrace has left that was killed. Fails if one is tracing the process still. */
int injection_clean_up(pid_t process, struct fence *fence);

/* Whether there is anything for that to do. */
bool injection_has_leftovers(pid_t process);

/* For a tracee of the calling thread that has stopped at its exec. It starts once it is let go. */
int injection_start_at_exec(pid_t process, const struct invitation *invitation);
