/* Asks the recorder what to do, and does it. */
#pragma once

#include "mcount-compat/runtime.h"

enum update_result {
	UPDATE_DONE,
	UPDATE_FELL_BEHIND, /* the recorder did not answer */
	UPDATE_STILL_BEHIND, /* nor did it the last time */
};

/* Has the recorder plan patches for what has been mapped, and applies them. */
enum update_result requests_update(enum block_kind kind);
enum exec_answer requests_follow_exec(int directory, const char *path, char *const *arguments);

/* Returns the number under which the recorder keeps the frames, or 0. */
uint64_t requests_walk_stack(void);

/* Has the recorder look for patches that were dropped unseen. Returns the address of one, or 0. */
uint64_t requests_check_patches(void);

/* Maps memory from which jumps reach the code from `start` to `end`. */
long requests_reserve_near(uint64_t start, uint64_t end, uint64_t size, int protection);
