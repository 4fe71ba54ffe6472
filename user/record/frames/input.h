/* All that the rebuilder can be told about a thread. rebuilder.h takes it. */
#pragma once

#include "arch/unwinding.h"
#include "user/record/frames/address_space.h"

/* Each kind names the members that it uses. A time of 0 leaves the track's time as it is. */
enum input_kind {
	/* From probes, which imply more than they report; see hits.h. */
	INPUT_HIT, /* binary, site, sp; data: words of the stack; value: what the hit cost */
	INPUT_UNWINDER_HIT, /* likewise, at a step of an exception */
	INPUT_IGNORED_HIT, /* a repeat, or of a probe that is no longer wanted */
	INPUT_FAULT, /* ip, sp, trap; data: words of the stack */
	INPUT_SIGNAL, /* likewise */
	INPUT_STACK_COPY, /* value: enum stack_purpose; data: the page at sp, or registers */
	INPUT_SNAPSHOT, /* sp; data: a struct stack_snapshot; value: the text for a gap */
	INPUT_PROBES_REMOVED, /* value: whether no open frame's return is sure to be seen */
	INPUT_HELD, /* value: for how long it was kept waiting for its probes */

	/* From hooks, which report each return; see hooks.h. sp is at the return address. */
	INPUT_ENTRY, /* binary, call, sp */
	INPUT_RETURN,
	INPUT_LANDING, /* an exception or a long jump has arrived */
	INPUT_SWITCH, /* about to switch stacks */
	INPUT_INNER_ENTRY, /* sp; ip: of a function that reports itself, perhaps inlined */
	INPUT_INNER_EXIT,
	INPUT_JUMP, /* sp, call: to untraced code; value: whether its return will not be seen */
	INPUT_SIGNAL_STACK, /* sp: its lowest address; value: its size */
	INPUT_UNWIND_STEP, /* sp, step, value; ip: the return address */
	INPUT_BACKTRACE, /* value: its number; data: each struct stack_frame; is_whole */

	/* From anywhere. */
	INPUT_READING, /* sp; value: its enum result_kind; data: all or part of a struct reading */
	INPUT_TIME,
	INPUT_LOSS, /* value: how many records; sp: the highest frame that may have ended, or 0 */
	INPUT_ABANDON, /* no open frame's end will be seen */
	INPUT_FORK, /* parent: whose frames this new track starts with */
	INPUT_EXEC,
	INPUT_EXIT, /* sp: where it was left, if probes report calls */
	INPUT_FLUSH, /* emits the events that have been held back since before the time */
	INPUT_END, /* of its events; open frames stay so */

	/* These have `event`, whose own time does not count. */
	INPUT_MARK, /* an event from the recorder, which says nothing of where the thread is */
	INPUT_EVENT, /* origin; ip, sp: where its own code was interrupted, or 0 */
	INPUT_INTERPRETED_ENTRY, /* a hidden one opens no frame; value: whether it is a builtin */
	INPUT_INTERPRETED_EXIT, /* value: how many frames lie outside it; is_unwound */
};

/* Where an INPUT_EVENT came from. An entry or an exit is that of a kernel frame. */
struct event_origin {
	bool is_inner; /* such an entry is dropped outside any kernel frame */
	bool is_outer; /* the thread comes from its own code, so no kernel frame is open */
	bool is_own_code; /* the instruction at `ip` is what made the event */
	bool in_system_call; /* it entered the kernel by a system call */
};

struct trap {
	uint64_t link; /* the return address, if a register is for that */
	uint64_t handler, restorer; /* 0 unless a signal's handler is about to run */
	uint64_t handler_stack, handler_stack_size; /* 0 unless it moves to another stack */
	int signal;
};

#define CUT_SNAPSHOT_TEXT "the outer calls that were already open could not be found"

struct stack_snapshot {
	struct registers registers;
	bool is_cut;
	uint8_t bytes[];
};

struct input {
	enum input_kind kind;
	uint64_t time, sp, ip, value;
	struct binary *binary;
	const void *data;
	size_t size;
	union {
		struct site site;
		struct trap trap;
		struct {
			uint32_t function;
			uint16_t return_address; /* its low bits */
		} call;
		struct {
			struct event event;
			struct event_origin origin;
			bool is_unwound;
		};
		enum intercept step;
		bool is_whole;
		bool has_lost_kernel_frames;
		const struct track *parent;
	};
};
