/*
 * Runs a made-up program whose every call is known, and gives the recorder's pure layers the
 * records that probes or hooks would make of it: late, out of order, and with losses.
 */
#pragma once

#include "user/record/engines/engine.h"

/* A function's code has its entry probe, then its calls, and at its end its return. */
#define FUNCTIONS 24
#define FUNCTION_BYTES 0x100
#define CALLS 6
#define BODY_OFFSET 0xc0
#define RETURN_OFFSET 0xf0
#define SWAP 0 /* the function that switches stacks */

/* Fibers and handlers begin with one of these, which are never dropped and make no tail call. */
#define ROOTS 4

#define BIAS 0x555500000000
#define LIBRARY 0x7f0000000000 /* a file with no plan */
#define UNTRACED_CODE 0x7e0000000000 /* from no file */
#define SIGNAL_RETURN (UNTRACED_CODE + 0x800)
#define FIBER_RETURN 0x10 /* no call pushed it */

/* A return may be shown this much later than it was: by the next probe that is hit. */
#define SLACK 500

enum method {
	HOOKS,
	PLANNED_PROBES, /* some stand for several entries or returns */
	SEPARABLE_PROBES, /* none does, and functions may be dropped */
	METHODS,
};

/* What truly happened: one call's time on one thread. */
struct span {
	uint64_t start, end; /* the end is 0 if it never came */
	uint32_t function;
	uint32_t parent; /* 1 more than the index of its caller's span, or 0 */
	uint8_t entry_manner, exit_manner;
	bool is_entry_lost; /* no record of its start reached the rebuilder */
	bool is_at_home; /* on the thread's own stack */
	const struct thread
		*origin; /* of one that is inherited or resumed: where the call was before */
	uint32_t origin_span;
	/* What is shown of it. */
	bool is_shown, is_open;
	bool was_known_at_fork, was_open_at_fork; /* or else suspended */
	bool is_cut_short; /* its end is marked as not observed */
	bool is_culprit;
};

struct true_frame {
	uint32_t function;
	uint64_t cfa, return_address;
	const struct thread *thread; /* that last ran it */
	uint32_t span; /* there */
	bool is_tail_call, is_handler;
};

struct true_stack {
	uint64_t top;
	VEC(struct true_frame) frames;
	struct thread *runner, *last_runner; /* of a fiber */
};

struct true_process {
	uint32_t id;
	unsigned threads;
	VEC(struct true_stack *) fibers;
	struct table late_probes; /* by return address */
};

struct thread {
	uint32_t id;
	struct true_process *process;
	struct true_stack home, *stack;
	uint64_t signal_stack; /* its lowest address, or 0 */
	bool has_exited;
	/* A covered return whose hit may be left to the next probe. */
	struct true_frame returned;
	/* The records that are being lost. */
	unsigned to_lose;
	uint64_t lost, highest;
	/* The truth, and what is shown of it. */
	VEC(struct span) spans;
	address_vec switches; /* the times at which it left its processor or came back */
	address_vec departures, arrivals; /* likewise its own stack */
	address_vec losses; /* the time of each lost record */
	uint64_t exit_time;
	VEC(struct input) inputs;
	event_vec shown;
	index_vec open; /* the spans of the frames that are shown as open */
	size_t shown_switches;
	uint64_t shown_lost;
};

enum record_type {
	SIMULATED_INPUT,
	SIMULATED_FORK,
	SIMULATED_EXEC,
	SIMULATED_EXIT,
};

struct simulated_record {
	enum record_type type;
	struct thread *thread, *child;
	struct input input;
	uint64_t words[MAX_HIT_WORDS];
	uint32_t first_span, spans; /* that it begins */
};

struct simulation {
	uint64_t random, time;
	enum method method;
	bool loses_records, has_fibers;
	struct recorder recorder;
	struct selection selection;
	struct filter_spec filter;
	struct binary *program, *library;
	VEC(struct thread *) threads;
	VEC(struct true_process *) processes;
	VEC(struct simulated_record) ring; /* not taken yet */
	side_queue processors[2]; /* each one's switches, not read yet */
	uint32_t next_id, next_stack;
	int output;
	const char *fault; /* the first, or NULL */
	const struct thread *faulty; /* its last shown event is the false one, if any is */
};

/* There is one at a time, since the rebuilder's callbacks have no context of their own. */
extern struct simulation simulation;

uint64_t choose(uint64_t limit);

static inline bool one_in(uint64_t count)
{
	return !choose(count);
}

/* code.c: the program's file and its plan. */
void code_create(void);
void code_load(struct process *process);
uint64_t code_address(uint32_t function, uint64_t offset);
uint64_t code_frame_size(uint32_t function);
const struct planned_function *code_plan(uint32_t function);

/* The instruction behind one of a function's calls. */
struct return_point *code_call(uint32_t function, uint32_t call);

/* Or NULL, if that is not in the program. */
const struct return_point *code_return_point(uint64_t return_address);

/* reports.c: what probes and hooks say. `frames` are the new ones, outermost first. */
void report_entry(struct thread *thread, const struct true_frame *frames, size_t count);
void report_return(struct thread *thread, const struct true_frame *frame);
void report_jump(struct thread *thread, const struct true_frame *frame, uint32_t callee);
void report_landing(struct thread *thread, uint32_t function, uint64_t sp);
void report_signal(struct thread *thread, uint64_t ip, uint64_t sp, uint32_t handler, bool moves);
void report_wait(struct thread *thread, uint64_t sp);
void report_signal_stack(struct thread *thread);
void report_change(enum record_type type, struct thread *thread, struct thread *child, uint64_t sp);

/* Makes the hit that a return has put off, if there is one. */
void report_pending(struct thread *thread);

/* delivery.c: the recorder's side. */
void delivery_begin(struct thread *first);
void delivery_take(size_t count);
void delivery_hold(struct thread *thread, uint64_t return_address, uint32_t function);
void delivery_change_plan(void);
void delivery_end(void);

/* program.c */
void program_run(void);
void program_free(void);

/* check.c: the last two return a fault, or NULL. */
void check_fork(struct thread *child);
const char *check_event(struct thread *thread, const struct event *event);
const char *check_missing(struct thread *thread);
