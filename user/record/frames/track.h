/* A traced thread: the frames that are open on its stacks, and the events that say so. */
#pragma once

#include "user/model/filter/filter.h"
#include "user/record/engines/bpf/late_probes.h"
#include "user/record/engines/mcount/python_hook.h"
#include "user/record/frames/readings.h"
#include "user/record/tasks/observer.h"
#include "user/store/event_values/waits.h"
#include "user/store/writer.h"

struct frame {
	uint64_t cfa; /* the stack pointer once it has returned */
	uint64_t return_address;
	struct binary *binary;
	uint32_t function; /* in the binary */
	uint32_t shown; /* in the catalog */
	uint32_t tail_callers; /* frames below it with the same `cfa` */
	bool covered; /* when it began, its return was sure to bring a hit */
	bool provisional; /* seen from an interruption, with its entry probe still ahead */
	bool watchful; /* its return, or a callee's, needs thought */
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
	struct task *runner; /* of a fiber, unless it is suspended */
};

struct fiber {
	uint64_t top;
	struct stack *stack;
};

/* What the tasks of a process share. */
struct thread_group {
	struct process *process;
	VEC(struct fiber) fibers; /* by address */
	int64_t variables[MAX_WATCHED_VARIABLES]; /* as last seen */
	unsigned seen_variables;
	bool cancels_threads;
};

/* What the read= action found at a frame's entry. */
struct counts {
	uint64_t cfa;
	int64_t memory[3], faults[2];
	bool has_memory, has_faults;
};

/* Its present or next time off the processor. */
struct scheduling {
	uint64_t left, woken; /* 0 until it has happened */
	uint64_t signals; /* that were pending when it was woken */
	enum wait_state state;
	uint64_t argument; /* the first of the system call that it last slept in */
	uint32_t call;
	bool was_cut_short; /* that sleep */
	bool is_in_call; /* its present one */
	struct party waker;
	char waker_name[COMM_SIZE];
};

struct task {
	uint32_t id;
	pid_t visible_id;
	struct thread_group *thread_group;
	struct process *process;

	struct stack home;
	struct stack *stack; /* the one in use; a fiber's frames are shown inside those at home */
	bool estimates; /* an end that was not observed is put halfway to the next observation */
	bool is_exiting; /* it has called pthread_exit() */
	bool switching; /* the next hit may be on another stack */
	struct {
		uint64_t start, size; /* 0 unless a handler is running there */
		size_t floor; /* the frames that it interrupted */
	} signal_stack;

	uint64_t time; /* of the last observation */
	uint64_t signal_time; /* of the last that was a signal */
	uint64_t overhead, unpaid; /* probe cost before that, and since */
	uint32_t last_probe;
	uint8_t last_generation;
	bool awaits_snapshot; /* until then, nothing is known of its frames */
	uint64_t followed_since; /* by the sources; a child that is born later inherits that */
	uint64_t highest_sp;
	char name[COMM_SIZE]; /* under the bpf engine */

	index_vec kernel_frames; /* their functions; they lie inside all other frames */
	uint64_t kernel_time, kernel_overhead; /* of the last event inside those */
	uint32_t excursions[EXCURSIONS]; /* 1 more than the function that each has open, or 0 */
	uint32_t call; /* the number of the last system call */
	struct scheduling scheduling;

	struct python_task python;

	uint8_t last_step; /* of an exception: an enum intercept */
	uint64_t last_step_sp, step_value;
	struct backtraces *backtraces; /* NULL until the first is taken */

	struct readings readings;
	VEC(struct counts) counts;
	uint64_t cpu; /* 1 more than the one last seen */
	struct event_sink sink; /* empty until the program has started */
	struct event held; /* a library call that may turn out to enter a traced function */
	bool holding;
	struct postponed *postponed; /* or NULL */
	struct task_filter *filter;
	struct task_writer *writer;
	uint32_t number; /* in the catalog */
	const observer_vec *observers;
	struct event_sink output;
	bool has_calls; /* that have passed the filter */
};

/* What a probe hit or an interruption shows. */
struct stack_observation {
	uint64_t time;
	uint64_t sp;
	uint64_t limit; /* frames whose `cfa` is at most this have ended */
	uint64_t returning; /* frames with this `cfa` are seen in the act */
	const struct binary *binary; /* where the task was last, outside any new frames */
	uint64_t address;
	uint32_t function;
	const struct binary *entered; /* that of the outermost new frame, if there is one */
	bool fabricated; /* nothing called that frame */
	bool landing;
};

#define ANY_FUNCTION (NO_FUNCTION - 1)

static inline struct frame *task_top(const struct task *task)
{
	size_t floor = task->signal_stack.size ? task->signal_stack.floor : 0;

	return task->stack->frames.count > floor ? vec_last(&task->stack->frames) : NULL;
}

static inline const struct planned_function *frame_plan(const struct frame *frame)
{
	return &frame->binary->plan->functions[frame->function];
}

/* Events carry the task's time. An entry or an exit ends the kernel frames, except in the second.
 */
void task_emit(struct task *task, struct event event);
void task_emit_any(struct task *task, struct event event);
void task_release_held(struct task *task);
void task_advance(struct task *task, uint64_t time);

/* Whether the observation must have come at once after the frame returned. */
bool task_sees_return(struct task *task, const struct frame *frame,
		      const struct stack_observation *observation);

/* Under the mcount engine: whether `outer` returns, with no hook, as soon as its callee has. */
bool frame_ends_caller(const struct frame *frame, const struct frame *outer);

/* Whether every frame that has ended by the observation is seen to do so. */
bool task_sees_all_returns(struct task *task, const struct stack_observation *observation);

/* Closes those frames, and advances the task's time. Returns how many there were. */
size_t task_close_ended(struct task *task, const struct stack_observation *observation);

/* Closes the innermost frames, until `count` are left on the stack in use. */
void task_close_to(struct task *task, size_t count, enum exit_manner manner);

/* Closes the innermost frames while they are of functions that have lost their probes. */
void task_close_dropped(struct task *task);

/* As task_close_to(), for the frames in the kernel. */
void task_close_kernel_frames(struct task *task, size_t count, enum exit_manner manner);

/* Frames that are still open stay so, unless their ends are being estimated. */
void task_exit(struct task *task, uint64_t time);

/* The task has just come out of a wait: a return probe that was added meanwhile came in time. */
void task_trust_returns(struct task *task);

/* Has the task's open frames claim no hit that they are no longer sure of. */
void task_doubt_returns(struct task *task, bool all);
