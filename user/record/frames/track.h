/* One thread's open frames, and the events that come of them. Only this folder changes a track. */
#pragma once

#include "user/record/frames/readings.h"

struct frame {
	uint64_t cfa; /* the stack pointer once it has returned */
	uint64_t return_address;
	struct binary *binary;
	uint32_t function; /* in the binary */
	uint32_t shown; /* in the catalog */
	uint32_t tail_callers; /* frames below it with the same `cfa` */
	uint16_t pauses; /* of its function, when it began */
	bool covered; /* when it began, its return was sure to bring a hit */
	bool provisional; /* seen from an interruption, with its entry probe still ahead */
	bool needs_slow_path; /* at its return or a callee's; see hook_records.c */
	bool has_vanished; /* it has left by a jump, and its return will not be seen */
	bool unwound; /* an exception has passed it, or is about to */
};

/* See stack_segments.h. */
struct stack_segment {
	uint64_t top;
	size_t floor; /* how many frames are on earlier segments */
	uint64_t outer_cfa; /* the true one of the last of those */
	uint64_t outer_sp, outer_top; /* of the segment before */
};

struct stack {
	uint64_t top; /* of a fiber: the address that none of its frames is above */
	uint64_t sp; /* at the last hit */
	VEC(struct frame) frames;
	VEC(struct stack_segment) segments; /* of a split stack, after its first */
	struct track *runner; /* of a fiber, unless it is suspended */
};

/* What the read= action found at a frame's entry. */
struct counts {
	uint64_t cfa;
	int64_t memory[3], faults[2];
	bool has_memory, has_faults;
};

struct memory_range {
	uint64_t start, size;
};

struct track {
	struct address_space *space;
	struct event_sink sink; /* empty until its events begin */
	struct task_filter *filter; /* behind that sink, or NULL */
	struct stack own_stack;
	struct stack *stack; /* the one in use; a fiber's frames show inside the thread's own */
	bool estimates; /* an end that was not observed is put halfway to the next observation */
	bool is_exiting; /* it has called pthread_exit() */
	bool switching; /* the next hit may be on another stack */
	bool has_lost_records; /* since its last exec */
	bool has_lost_own_stack; /* so every stack counts as a fiber's */
	struct memory_range declared_signal_stack; /* if hooks report calls */
	struct memory_range signal_stack; /* empty unless a handler is running there */
	size_t interrupted; /* how many frames that handler has interrupted */
	bool is_handler_seen; /* on that stack; until then the thread may not have moved yet */
	uint64_t time; /* of the last observation */
	uint64_t signal_time; /* of the last that was a signal */
	uint64_t overhead, pending_overhead; /* probe cost before that, and since */
	const struct binary *last_binary; /* of the last hit, or NULL */
	struct site last_site;
	uint64_t jumped_cfa; /* of the frame that left by a jump at that hit, or 0 */
	index_vec kernel_frames; /* their functions; they lie inside all other frames */
	uint64_t kernel_time, kernel_overhead; /* of the last event inside those */
	uint8_t last_step; /* of an exception: an enum intercept */
	uint64_t last_step_sp;
	struct backtraces *backtraces; /* NULL until the first is taken */
	struct readings readings;
	VEC(struct counts) counts;
	uint64_t cpu; /* 1 more than the one last seen */
	struct event
		pending_import; /* a library call that may turn out to enter a traced function */
	bool has_pending_import;
	struct postponed *postponed; /* or NULL */
};

/* What a probe hit or an interruption shows. */
struct stack_observation {
	uint64_t time;
	uint64_t sp;
	uint64_t limit; /* frames whose `cfa` is at most this have ended */
	uint64_t returning; /* frames with this `cfa` are returning right now */
	const struct binary *binary; /* where the task was last, outside any new frames */
	uint64_t address;
	uint32_t function;
	const struct binary *entered; /* that of the outermost new frame, if there is one */
	bool synthetic; /* nothing called that frame */
	bool landing;
};

#define ANY_FUNCTION (NO_FUNCTION - 1)

static inline struct frame *track_top(const struct track *track)
{
	size_t floor = track->signal_stack.size ? track->interrupted : 0;

	return track->stack->frames.count > floor ? vec_last(&track->stack->frames) : NULL;
}

static inline const struct planned_function *frame_plan(const struct frame *frame)
{
	return &frame->binary->plan->functions[frame->function];
}

/* Emits an event at the track's time. An entry or an exit first ends the kernel frames. */
void track_emit(struct track *track, struct event event);

/* Likewise, with a name and details for its values. The details may be NULL. */
void track_emit_texts(struct track *track, struct event event, const char *name,
		      const char *details);

/* Marks a step of an exception. UNWOUND goes just before the exit of a frame that it has ended. */
void track_mark_unwind(struct track *track, const char *name, const char *details);
void track_flush_import(struct track *track);

/* Moves the track's time forward, never back, and counts the probes' cost within that. */
void track_advance(struct track *track, uint64_t time);

/* Closes the innermost kernel frames, until `count` are left. */
void track_close_kernel_frames(struct track *track, size_t count, enum exit_manner manner);

/* Take the entry or the exit of a kernel frame. An exit that fits no open frame is dropped. */
void track_enter_kernel(struct track *track, struct event entry, uint64_t time);
void track_leave_kernel(struct track *track, struct event exit, uint64_t time);
