/* Stacks in a few words: shortened around the frames that are particular to them. */
#pragma once

#include "user/model/waits/hotspots.h"
#include "user/model/waits/stack_history.h"

struct place_text {
	uint64_t time;
	char *text;
};

/* Where the time of some hotspots went. The caller frees all the texts, and the list. */
struct place_texts {
	char *trunk; /* the path that holds nearly all of it; or NULL */
	VEC(struct place_text) branches; /* the paths from there on, the largest first */
};

/* A function's name, cut to fit a line. The caller frees it, as all these texts. */
char *call_path_name(struct trace *trace, uint32_t function);

/* "a > b > ... > e" for the stack of a sleep. */
char *call_path_of_wait(const struct stack_history *stacks, uint32_t node);
char *call_path_of_wait_within(const struct stack_history *stacks, uint32_t node, size_t width);

/* Likewise for a call's callers, up to the innermost with a name; NULL if there is none. */
char *call_path_of_callers(const struct stack_history *stacks, uint32_t node);

/* For hotspots that stacks have added to. A branch has at least the time `least`. */
struct place_texts call_paths_of_hotspots(const struct stack_history *stacks,
					  const struct hotspots *hotspots, uint64_t least,
					  bool is_wait);
