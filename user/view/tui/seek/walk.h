/*
 * The events of a trace from any time on, in order, with the frames that are open at each. Little
 * of what comes earlier is read, unless the clock or the filters depend on all of it.
 */
#pragma once

#include "user/model/waits/stack_at_time.h"

/* Tells a call from all others. */
struct call_id {
	uint64_t time; /* of its entry */
	uint32_t task, function;
};

enum fold {
	FOLD_NOTHING,
	FOLD_CALL, /* what happens inside it is left out, but for marks of loss */
	FOLD_CALLEES, /* each of them is folded */
	FOLD_NO_CALLEE, /* none of them is */
};

/* The user's fold orders; zeroed for none. Where two apply to a call, the later counts. */
struct folds {
	struct table orders;
	uintptr_t count;
};

void folds_set(struct folds *folds, struct call_id call, enum fold fold);
enum fold folds_get(const struct folds *folds, struct call_id call);
void folds_clear(struct folds *folds);

/* Some of a trace's tasks, and where their chunks end. */
struct chunk_map {
	struct trace *trace;
	index_vec tasks;
	address_vec ends; /* of each of those tasks */
	address_vec chunk_ends; /* of all chunks, in order */
	bool can_seek;
};

/* `only_task` may be NO_TASK, for all of the trace's. */
struct chunk_map chunk_map_make(struct trace *trace, uint32_t only_task);
void chunk_map_free(struct chunk_map *map);

/* A time that lies so many chunks before another, or 0 for the beginning. */
uint64_t chunk_map_back(const struct chunk_map *map, uint64_t time, size_t chunks);

struct walk_frame {
	struct event entry; /* with values only if it is a wait's */
	uintptr_t order; /* the fold order that applies to it */
	bool has_skipped; /* it is folded, and something has been left out */
};

struct walk_task {
	VEC(struct walk_frame) frames; /* hidden ones too */
	size_t skipped_depth;
	struct event renaming; /* the last, if `is_renamed` */
	bool is_renamed;
};

struct walk {
	const struct chunk_map *map;
	const struct folds *folds;
	struct merge *merge;
	struct walk_task *tasks; /* by number */
	const struct event *next, *end; /* of a batch from one task */
	uint32_t task;
	const struct event *current;
	bool is_given; /* otherwise the current event is yet to come out */
	/* The task whose entry was the last line before the start, and may merge with its exit. */
	uint32_t opening_task;
};

/* `folds` may be NULL. Afterwards the frames are those that are open just before `from`. */
void walk_begin(struct walk *walk, const struct chunk_map *map, const struct folds *folds,
		uint64_t from);

/* NULL at the end. The event is of `walk->task`, and the frames do not yet show its effect. */
const struct event *walk_next(struct walk *walk);
void walk_end(struct walk *walk);

/* The innermost frame that is shown, among a task's first `count`; or NULL. */
const struct walk_frame *walk_innermost(const struct walk *walk, uint32_t task, size_t count);
enum fold walk_fold_of(const struct walk_frame *frame);

/*
 * The time of the `count`th event with a line before `time`, or 0 if there are not so many. A line
 * takes two events at most.
 */
uint64_t walk_count_back(const struct chunk_map *map, const struct folds *folds, uint64_t time,
			 size_t count);
