/* Records and configuration shared by the BPF programs and the recorder. */
#pragma once

#include "arch/abi/recipe.h"

#define COMM_SIZE 16

/* A record's kind, or from FIRST_SITE on, the first word of the cookie of a probe that was hit. */
enum record_kind {
	RECORD_FORK,
	RECORD_EXEC,
	RECORD_EXIT,
	RECORD_RENAME,
	RECORD_SIGNAL,
	RECORD_FAULT,
	RECORD_LOST,
	RECORD_HOLD,
	RECORD_RESUME,
	RECORD_TRIGGER_SIGNAL, /* a task is sent a signal that --signal names */
	RECORD_SYNC,
	RECORD_READING,
	RECORD_ADOPT,
	RECORD_SNAPSHOT,
	RECORD_MIGRATION, /* some task has moved to another cgroup */
	/* These begin with a `struct activity_record`. */
	RECORD_LEAVING,
	RECORD_WAKING,
	RECORD_RETURNING,
	RECORD_SHORT_WAITS,
	RECORD_FILE,
	RECORD_LATE_REPLY,
	RECORD_KERNEL_ENTRY,
	RECORD_KERNEL_EXIT,
	RECORD_STACK_COPY,
	RECORD_USER_STACK,
	FIRST_SITE = 32,
};

/* Tasks are known by their ids in the initial PID namespace, unless called `visible`. */
struct record {
	__u32 kind;
	__u32 task;
	__u64 time;
};

/* A probe's cookie: which site it is, and what to do there. */
union site_cookie {
	__u64 value;
	struct {
		__u32 site : 24;
		__u32 generation : 8; /* tells two links on the same site apart */
		__u16 depth; /* words between the stack pointer and the return address; see below */
		__u8 words; /* how many to copy, from the return address up */
		__u8 actions;
	};
};

enum site_action {
	ACTION_CHECK_RETURN = 1 << 0, /* hold the task if it will return to an unknown place */
	ACTION_READ_FLAGS = 1 << 1, /* append the processor's flags */
	ACTION_READ_TARGET = 1 << 2, /* append the destination, as `struct site_operand` says */
	ACTION_HOLD = 1 << 3, /* hold the task, and report no hit */
	ACTION_WATCH_CALL = 1 << 4, /* likewise, if the system call numbered `depth` needs it */
	ACTION_READ_VALUES = 1 << 5, /* run its recipes */
	ACTION_LOWER_STACK = 1 << 6, /* report the stack pointer a word lower; see arch/traits.h */
};

/* In place of the number of a system call. */
#define CALL_IN_REGISTER 0xffff
#define CALL_HAS_RETURNED 0xfffe
#define NO_CALL_YET 0xfffd

#define MAX_HIT_WORDS 32

struct hit_record {
	struct record head;
	__u64 sp;
	__u64 words[]; /* the copied stack, then the appended value if any */
};

struct site_operand {
	__s32 displacement;
	__u8 base, index, scale;
	__u8 in_memory : 1, relative : 1;
};

/* A site can have a recipe for a return, and two each for its function's entry and a call. */
#define RECIPE_ROLES 5

struct recipe_key {
	__u32 site, role;
};

struct site_recipe {
	__s32 depth; /* as in a cookie; -1 just before a call or after a return */
	__u32 results; /* copied to the records */
	struct recipe recipe;
};

struct reading_record {
	struct record head;
	__u64 slot, results;
	struct reading reading; /* without its length */
	char text[2 * TEXT_BYTES]; /* only the first half counts; the verifier needs the second */
};

#define STACK_PAGE 4096ULL
#define MOST_STACK_BYTES (512 << 10)

enum stack_purpose {
	STACK_AT_PROBE,
	STACK_INTERRUPTED, /* by a signal whose handler runs on another stack */
	STACK_PURPOSES,
};

/* A copy of a stack begins with a struct pt_regs, for which `page` is 0. Its pages follow. */
struct stack_record {
	struct record head;
	__u64 purpose, page;
	__u8 bytes[];
};

/* RECORD_FORK, RECORD_EXEC, RECORD_EXIT, RECORD_RENAME and RECORD_ADOPT. */
struct task_record {
	struct record head;
	__u64 sp; /* exit: where the stack pointer was left */
	__u64 code; /* where its program's begins */
	/*
	 * Fork: the child. Exec: its id before. Rename: who is. Exit: the wait status. Adopt: its
	 * process's visible id.
	 */
	__u32 other;
	__u32 process, visible_id; /* of the child at a fork, and otherwise of the task */
	__u8 held; /* that task is in a ptrace stop, or about to be, until it is released */
	__s32 status; /* exit: the wait status of the process, if this is its last task */
	__u8 same_stack; /* fork: the child goes on from the parent's stack pointer */
	__u8 alone; /* exit: the other threads go on */
	__u8 by_exec; /* rename, adopt: it is because of a new program */
	__u8 leaves; /* exec: the new program is not to be traced */
	char comm[COMM_SIZE];
};

#define PATH_BYTES 256

enum file_kind {
	FILE_NONE,
	FILE_PATH, /* the name is its components, the last one first, each with a NUL */
	FILE_CUT_PATH, /* the outermost are missing */
	FILE_OPENING, /* the name is a path as the program gave it */
	FILE_ANONYMOUS, /* the name is the kernel's, such as "[eventfd]" */
	FILE_PIPE,
	FILE_SOCKET, /* with no address */
	FILE_IPV4,
	FILE_IPV6,
	FILE_UNIX, /* the name is a sun_path */
};

enum socket_role {
	SOCKET_CONNECTED,
	SOCKET_ACCEPTED,
	SOCKET_LISTENING, /* or it takes datagrams from anyone */
};

struct file_description {
	__u64 identity; /* the inode, or for an anonymous file the process and the descriptor */
	__u8 kind, role;
	__u8 is_guess; /* it is the only polled descriptor that cannot be seen not to be ready */
	__u16 length; /* of the name */
	__u16 local_port, remote_port;
	__u8 local[16], remote[16];
	char name[2 * PATH_BYTES];
};

#define SNAPSHOT_BYTES (64 << 10)

struct snapshot_record {
	struct record head;
	__u64 registers[40]; /* a struct pt_regs */
	__u32 is_away; /* from its processor; then the next three are as in a leaving record */
	__u32 state;
	__u64 number, argument;
	struct file_description file; /* that it waits for, if it is away */
	__u64 address, size; /* of what was copied */
	char stack[SNAPSHOT_BYTES];
};

#define LARGEST_USER_STACK (64 << 10)

/* A sample, or the stack of a sleep that has just ended. */
struct user_stack_record {
	struct record head;
	__u64 sleep; /* when that began; 0 in a sample */
	__u64 period, in_kernel;
	__u64 registers[40]; /* a struct pt_regs */
	__u64 address, size; /* of what was copied */
	char bytes[];
};

struct sleeper {
	__u64 sleep, registers[40]; /* as above */
};

#define POSITION_WORDS 64

/* RECORD_SIGNAL and RECORD_FAULT: where a task was interrupted. */
struct position_record {
	struct record head;
	__u64 ip, sp;
	__u64 link; /* the return address, if a register is for that */
	__u64 handler, restorer; /* 0 unless a signal's handler is about to run */
	__u64 handler_stack, handler_stack_size; /* 0 unless it moves to another stack */
	__u64 signal;
	__u64 words[POSITION_WORDS]; /* from `sp` up; 0 where unreadable */
};

/* What the ring had no room for, since a task's last record. */
struct loss {
	__u64 hits;
	__u64 highest; /* no frame above this address began or ended meanwhile */
};

struct lost_record {
	struct record head;
	struct loss loss;
	__u64 visible_id;
};

#define NO_CALL 0xffffffffU
#define FOREIGN_CALL (1U << 29) /* one of another processor's numbers, as of a 32-bit program */
#define CALL_ARGUMENTS 6
#define KERNEL_FRAMES 32
#define SYMBOL_BYTES 128

/* What the kernel does with a task. The head names that task, whichever is running. */
struct activity_record {
	struct record head;
	__u32 visible_id;
	__u32 number; /* of the system call that it is in, or NO_CALL */
	__u64 ip, sp; /* where its own code was left, or 0 */
};

enum party_seen {
	SEEN_NOTHING,
	SEEN_TASK,
	SEEN_KERNEL_THREAD,
	SEEN_RECORDER,
	SEEN_IDLE,
};

struct party_record {
	__u32 kind, id; /* a visible id, or 0 if the party is not named */
	char name[COMM_SIZE];
};

/* In the order of enum wait_state. */
enum leaving_state {
	LEFT_RUNNABLE,
	LEFT_ASLEEP,
	LEFT_UNINTERRUPTIBLE,
	LEFT_STOPPED,
	LEFT_HELD,
};

struct leaving_record {
	struct activity_record activity;
	__u32 cpu;
	__u32 state;
	__u64 argument; /* the first */
	union {
		struct party_record rival;
		__u32 futex_words[3]; /* the futex and what follows it */
	};
	__u64 stack[KERNEL_FRAMES]; /* as far as the record goes */
};

struct waking_record {
	struct activity_record activity;
	struct party_record waker; /* the task that was running */
	__u64 is_own_work; /* of that task; if not, the stack tells */
	__u64 signals; /* that the sleeper has yet to take */
	__u64 stack[KERNEL_FRAMES];
};

struct returning_record {
	struct activity_record activity;
	struct party_record rival;
	__u64 signals; /* that it has yet to take */
	__u32 cpu;
	__u8 is_sample; /* the wait is shorter than the least wait */
	__u8 has_none_ready; /* of the descriptors that it polled */
};

/* Of waits that were shorter than the least wait, since the task's last record. */
struct wait_totals {
	__u64 count, sleeps, blocked, queued;
	__u64 start, end;
	__u32 cpu; /* that the task got in the end */
	/*
	 * Of the sleep in a system call that was highest in the stack. Frames below it have
	 * ended.
	 */
	__u32 number;
	__u64 ip, sp;
};

struct short_waits_record {
	struct activity_record activity;
	struct wait_totals totals;
};

/* What a system call waits for. */
enum awaited {
	AWAITS_OTHER,
	AWAITS_FUTEX,
	AWAITS_DESCRIPTOR,
	AWAITS_PATH,
	AWAITS_PATH_AT, /* the second argument */
	AWAITS_EPOLL,
	AWAITS_POLL,
	AWAITS_SELECT,
};

/* It precedes the leaving or returning record that has the same time. It ends with the name. */
struct file_record {
	struct activity_record activity;
	struct file_description file;
};

struct reply_record {
	struct activity_record activity;
	__u64 delay;
	struct file_description file;
};

enum kernel_frame_kind {
	FRAME_CALL,
	FRAME_FAULT,
	FRAME_INTERRUPT,
	FRAME_SOFTIRQ,
	KERNEL_FRAME_KINDS,
};

struct kernel_frame_record {
	struct activity_record activity;
	__u64 kind;
	__u64 value; /* a call's result, a fault's address or a softirq's number */
};

struct interrupt_record {
	struct kernel_frame_record frame;
	char name[32];
};

/* If the arguments of system calls are read. */
struct call_record {
	struct kernel_frame_record frame;
	__u64 arguments[CALL_ARGUMENTS];
	__u64 readable_strings; /* a bit for each */
	char strings[2][PATH_BYTES];
};

/* A return address that the recorder has dealt with is a key of the `answers` map. */
struct question {
	__u64 process, return_address;
};

/* A task is held for as long as this is a key of the `holds` map. One that gives up deletes it. */
struct hold_key {
	__u64 task, time;
};

/* The system calls that have a probe just before them. */
enum watched_call {
	WATCH_NONE,
	WATCH_EXEC,
	WATCH_FORK,
	WATCH_CLONE,
	WATCH_CLONE3,
	WATCH_PTRACE,
	WATCH_MMAP,
	WATCH_MREMAP,
	WATCH_MADVISE,
	WATCH_RETURN, /* behind one of the last three, if it touched probed code */
	WATCH_START, /* a program's entry point, where the others may have no probes yet */
};

/* The head is the key of the hold. */
struct hold_record {
	struct record head;
	__u32 site; /* 0 if the task waits for room in the ring */
	__u16 is_held;
	__u16 call; /* an enum watched_call */
	__u64 arguments[CALL_ARGUMENTS]; /* of that call; at an entry, the return address */
};

struct resume_record {
	struct record head;
	__u64 waited;
};

struct trigger_signal_record {
	struct record head;
	__u64 signal;
};

enum parking_kind {
	PARK_SOON,
	PARK_IF_STUCK, /* only if the recorder cannot go on while the task spins */
	PARK_IF_DEADLOCKED, /* other threads could notice it, so a slow recorder is no reason */
	PARK_THROUGH_CALL, /* it is about to fork or exec; hold what comes of that */
	PARK_CHILD_ALONE, /* likewise, but it must not be ptraced before the call has worked */
	PARK_NEW_TASK, /* a new process or program, which has yet to run */
	PARK_NO_LONGER, /* the record that would have released it was lost */
};

struct parking_request {
	struct hold_key key;
	__u64 sp;
	__u32 visible_id;
	__u16 kind, cpu;
};

#define MAX_CODE_RANGES 8

/* Of one process. */
struct code_ranges {
	struct {
		__u64 start, size;
	} ranges[MAX_CODE_RANGES];
};

/* No task waits for a recorder whose last heartbeat is older than this, in nanoseconds. */
#define HEARTBEAT_LIMIT 300000000ULL

/* The overhead budget must see a burst within this many hits. */
#define PROMPT_HITS 256
#define HITS_UNCOUNTED (~0ULL)

enum target_kind {
	TARGET_NONE,
	TARGET_PROCESS, /* one or more, known by their visible ids */
	TARGET_CGROUP, /* by its id */
	TARGET_EXECUTABLE, /* by the kernel's address of its inode */
};

enum wait_detail {
	WAITS_WHOLE,
	WAITS_BRIEF, /* no kernel stacks, except to find out what ended a long wait */
	WAITS_NONE, /* the options leave them out */
};

/* Fixed before loading. The verifier skips the code of what is off, which shortens the start. */
struct features {
	__u8 attaches, thins_waits, reads_values;
};

/* The programs' global variables. */
struct shared_state {
	__u64 heartbeat;
	__u64 heart; /* the kernel's address of the thread that beats and parks; 0 if none does */
	__u32 heart_id;
	__u8 holds_tasks; /* for their probes' sake; those that are attached to are not */
	__u8 may_park, has_yielded_ptrace, has_two_processors;
	__u64 catches; /* how many forks and execs spin in their tracepoints */
	__u64 surprised_cpu; /* 1 + where a fork or an exec that had no probe spins, or 0 */
	__u64 trigger_signals; /* a bit for each */
	__u64 ring_bytes;
	__u64 wake_level; /* the recorder is woken when the ring fills past this */
	__u64 address_mask; /* takes the signature off a return address */
	__u64 target;
	__u32 target_kind;
	__u32 leaves_children, left_children; /* for --no-children: whether, and how many so far */
	__u32 awaited_snapshots;
	__u32 wait_detail, skips_kernel_frames;
	__u64 least_wait; /* shorter ones are only added to their task's totals */
	__u64 wait_sample_period; /* but for one sleep of each task in so much time */
	__u64 has_thinned; /* the least wait has been above 0 */
	__u64 recorder_namespace; /* the kernel's address of its PID namespace */
	__u32 recorder; /* the task that launches the program */
	__u32 recorder_level; /* the depth of its PID namespace */
	__u32 launching; /* the recorder's next child is the program */
	__u32 program;
	__u64 copies_stacks; /* for the backtrace action */
	__s64 live_tasks;
	__s64 tasks_with_losses;
	__u64 lost_task_records, lost_signals, lost_samples;
	__u64 sample_period;
	__u64 unread_hits; /* under a budget, about how many the ring has; else HITS_UNCOUNTED */
	__u64 reads_call_arguments;
	__u8 call_strings[512]; /* a bit for each argument that is one */
	__u8 call_awaits[512];
	__u8 watched_calls[512];
	__u64 signalled[65]; /* when each signal was last sent to the program, by others */
};
