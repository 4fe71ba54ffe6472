/*
 * The memory that the mcount runtime shares with the recorder: one System V segment, cut into
 * blocks. The first holds the session; each other one is free, or holds records or a request.
 */
#pragma once

#define RUNTIME_VERSION 3
#define RUNTIME_FILE "libuktrace.so"
#define SESSION_VARIABLE "UKTRACE_SESSION="
#define ORDER_VARIABLE "UKTRACE_SANITIZER_FIRST="
#define PRELOAD_VARIABLE "LD_PRELOAD="
#define SANITIZER_VARIABLE "ASAN_OPTIONS="
#define SANITIZER_OPTION "verify_asan_link_order=0:"

#define BLOCK_BYTES 16384
#define MOST_BLOCKS 4096

/* Blocks are aligned, so a position that has run past one's end is in the next one's header. */
#define BLOCK_HEADER 256

/*
 * A hook is passed one word: what happened, and how many words above the stack pointer the return
 * address of the frame in question is.
 */
#define HOOK_KIND_BITS 20
#define HOOK_KIND_MASK ((1 << HOOK_KIND_BITS) - 1)

#define HOOK_RETURN 1
#define HOOK_LANDING 2 /* an exception or a long jump has arrived */
#define HOOK_SWITCH 3 /* about to switch stacks */
#define HOOK_FORK 4 /* the payload is twice the fork's number, plus 1 if the stack stays */
#define HOOK_EXEC 5 /* about to; the payload is an enum exec_outlook */
#define HOOK_SIGNAL_STACK 6 /* the payload is its start, and the data its size */
#define HOOK_ENTER 7 /* -finstrument-functions; the data is the function's address */
#define HOOK_LEAVE 8
#define HOOK_DATA 9 /* belongs to the record before */
#define HOOK_NOTHING 10
/* The data is a word of a reading, and the return address field has the kinds of result. */
#define HOOK_READING 11
#define HOOK_CLOCK_LOST 12 /* the last record: the process is about to lose its clock */
#define HOOK_SIGNAL 13 /* the payload is one of `caught_signals` */
#define HOOK_STEP_VALUE 14 /* the data is that of the next HOOK_STEP */
#define HOOK_STEP 15 /* the return address field is an enum intercept, and the data the address */
#define HOOK_DIVERTED 16 /* the frame's return address is now a thunk's */
#define HOOK_VANISHED 17 /* a tail call through a pointer, whose return is not seen */
#define HOOK_GAP 18 /* the payload is an enum gap_cause; the data, a code address or 0 */
#define HOOK_HANDLED 19 /* the handler of a fault has returned, traced or not */
#define HOOK_PYTHON 31 /* see python_abi.h */
#define HOOK_FIRST_FUNCTION 32 /* from here on: a call, by the function's number in the catalog */

/* Thunks stand in for return addresses; see docs/architecture.md. */
#define THUNK_COUNT 1024
#define THUNK_BYTES 8

#ifndef __ASSEMBLER__
#include <linux/types.h>

#include "arch/abi/intercepts.h"

#include "mcount-compat/abi/python_abi.h"

struct hook_record {
	union {
		struct {
			__u64 time : 48; /* cycles, or nanoseconds with `clock_offset` */
			__u64 return_address : 16; /* its low bits */
		};
		__u64 data;
	};
	/* Written last, and never 0: the kind, under the payload or the return address's place. */
	__u64 what;
};

/* What a patch can call. An area of trampolines begins with their addresses. */
enum runtime_entry {
	RUNTIME_RECORD,
	RUNTIME_RETURNED, /* records HOOK_RETURN unless the callee just has */
	RUNTIME_DEPART, /* a tail call, which matters if unpatched code is to be returned to */
	RUNTIME_INTERCEPT, /* the kind is an enum intercept */
	RUNTIME_VALUES, /* runs the recipe that follows the call; the kind says for which results */
	RUNTIME_ENTRIES,
};

enum exec_outlook {
	EXEC_NONE,
	EXEC_FOLLOWED,
	EXEC_UNFOLLOWED,
	EXEC_UNANSWERED, /* not followed, as the recorder was silent */
};

/* The answer to BLOCK_EXEC. */
enum exec_answer {
	EXEC_GOES_ALONE,
	EXEC_PRELOADS,
	EXEC_IS_INJECTED,
};

/* Why the runtime knows that calls may be missing. */
enum gap_cause {
	GAP_LIBRARIES_UNANSWERED,
	GAP_CODE_REPLACED,
	GAP_CODE_DROPPED,
	GAP_LATE_START,
	GAP_CAUSES,
};

#define BITMAP_WORDS (MOST_BLOCKS / 64)
#define REFUSED_BITS 16384

struct session {
	__u32 version;
	__u32 sandboxed; /* some task has asked for a seccomp filter */
	__u32 starved; /* set when waiting for a free block is pointless */
	__u32 crowded; /* likewise for waiting for `room` */
	__u32 escaped; /* processes that went untraced into a PID namespace of their own */
	/* The first word is a robust futex of the recorder's, which the kernel marks if it dies. */
	__u32 recorder_alive[16] __attribute__((aligned(8)));
	__u64 clock_offset; /* of clock_gettime in the vDSO, if the cycle counter is unfit */
	__u64 caught_signals;
	__u64 holds_children; /* a forked process waits for the recorder at its first record */
	__u64 leaves_children; /* for --no-children */
	__u64 forks;
	__u64 unfollowed; /* execs that were not followed, by tasks with no trace to say so in */
	__u64 ticks_per_ms; /* of the records' clock */
	__u32 heartbeat; /* changes while the recorder is at work */
	__u32 last_beat; /* a heartbeat at which some task gave up waiting */
	__u32 waiters; /* tasks that wait for the recorder */
	__u32 freed; /* a futex that changes when blocks have come free */
	/* How many more tasks fit. Each keeps a block, and needs a spare one when that fills. */
	__s32 room;
	__u64 unreported_losses; /* by tasks that have no block */
	__u64 refused[REFUSED_BITS / 64]; /* those tasks, by the low bits of their ids */
	__u64 free[BITMAP_WORDS] __attribute__((aligned(64)));
	__u64 announced[BITMAP_WORDS]; /* first blocks and requests */
	char runtime_path[4096];
	struct python_session python;
};

enum block_kind {
	BLOCK_RECORDS,
	BLOCK_HELLO, /* requests: a new program's first, */
	BLOCK_LIBRARIES, /* the mappings have changed, */
	BLOCK_PROGRESS, /* the last commands are done, */
	BLOCK_EXEC, /* whether to follow an exec; its path and first arguments follow, */
	BLOCK_CHECK, /* to look for patches that are gone, */
	BLOCK_STACK, /* and to walk the stack, from the struct pt_regs that follows */
};

/*
 * A request is announced again once its answer has been read. BLOCK_CHECK and BLOCK_STACK are freed
 * by the task instead.
 */
enum request_state {
	REQUEST_OPEN,
	REQUEST_ANSWERED,
	REQUEST_ABANDONED, /* the task has gone on; the block is the recorder's to free */
};

/* Records that found no room. */
struct record_loss {
	__u64 count;
	__u64 highest; /* of their places on the stack; all ones if one was Python's */
};

struct block {
	__u32 kind;
	__u32 next; /* of records, or of commands */
	__u32 previous; /* of records; a signal handler may jump away before `next` is set */
	__u32 task, process, parent; /* the last is the process that this one was forked from */
	__u64 fork; /* the one that made the process, if this is its first task */
	struct record_loss lost_before, lost_after; /* the former only in a task's first block */

	__u32 state; /* an enum request_state, and a futex */
	__u32 is_late; /* a request was abandoned, so new libraries may be running already */
	__s32 directory; /* of BLOCK_EXEC */
	__s64 result; /* of the last command. In the answer: whether to ask again, or how to follow.
		       */
	__u64 entries[RUNTIME_ENTRIES];
	__u32 used; /* bytes of commands */
};

/* The answer to a request is a chain of blocks of these. */
enum command_kind {
	COMMAND_RESERVE, /* maps `size` bytes near the code from `address` to `other` */
	COMMAND_WRITE, /* the `size` bytes that follow */
	COMMAND_OPEN, /* makes code writable too; a policy might not restore PROT_EXEC */
	COMMAND_SEAL, /* makes it executable only, with the protection `other` if possible */
	COMMAND_PATCH, /* the `size` bytes of code at `address`, by the list at `other` */
	COMMAND_DESCRIBE, /* an area, by the struct area_description at `other` */
	COMMAND_RELEASE,
	COMMAND_FOREIGN, /* `size` bytes follow: the ranges of code that has no patches */
};

struct runtime_command {
	__u64 kind, address, size, other;
};

static inline __u64 command_length(const struct runtime_command *command)
{
	int has_data = command->kind == COMMAND_WRITE || command->kind == COMMAND_FOREIGN;

	return sizeof(*command) + (has_data ? (command->size + 7) & -8ULL : 0);
}

struct code_range {
	__u64 start, size;
};

/* A moved instruction that may fault. Places count from the area, instructions from the code. */
struct moved_copy {
	__u32 place, instruction;
	__u16 growth; /* how many more bytes a task has on its stack there */
	__u16 length; /* 0 unless the next instruction's place follows it */
};

/* Where to enter the trampolines for a moved instruction that has no jump in its place. */
struct moved_entry {
	__u32 instruction, place;
};

struct area_table {
	__u32 offset, count;
};

/* The first two tables are laid out as .eh_frame_hdr is, and given by their distance from here. */
struct area_description {
	struct code_range code; /* of the module */
	__u32 trampolines, islands;
	struct area_table copies, entries; /* each sorted by its first member */
};

struct frame_table {
	__u8 version, encodings[3];
	__s32 descriptions;
	__u32 count;
	struct {
		__s32 code, description; /* from the table's start */
	} entries[];
};

#define EXEC_ARGUMENTS 16
#define MAX_FOREIGN_RANGES 512

/* An item of a patch list, which ends with an empty one. Its bytes follow, unaligned. */
struct patch_header {
	__u32 offset;
	__u8 length;
} __attribute__((packed));
#endif
