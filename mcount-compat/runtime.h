/*
 * The in-process runtime of the mcount engine. It links to nothing, and once the program runs it
 * makes system calls only where the program is making the like: at a fork, an exec or a dlopen.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "arch/abi/recipe.h"
#include "mcount-compat/abi/runtime_abi.h"
#include ARCH_MACHINE

#pragma GCC visibility push(hidden)

#define PAGE 4096UL /* the smallest */

#define SYSTEM(name, ...) SYSTEM_SIX(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0)
#define SYSTEM_SIX(number, a, b, c, d, e, f, ...) \
	machine_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#define load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define replace(place, old, new)                                                             \
	({                                                                                   \
		__typeof__(*(place)) expected_ = (old);                                      \
		__atomic_compare_exchange_n(place, &expected_, new, false, __ATOMIC_SEQ_CST, \
					    __ATOMIC_SEQ_CST);                               \
	})

/* A place on a stack, as a record holds it. */
#define PLACE(address) ((uintptr_t)(address) >> PLACE_SHIFT)

/* Where one task writes. */
struct cursor {
	uint64_t next; /* the next record's address; in a header if the block is full, 0 if none */
	struct record_loss lost; /* while it has had no block */
	uint32_t task;
	bool is_losing;
};

/* The hooks read the first two words. */
struct thread {
	uint64_t permit; /* equals the process's while the hooks may write by themselves */
	struct cursor cursor;
	uint32_t process; /* in which the cursor is valid */
	uint32_t parent;
	enum {
		UNSHARED,
		SHARED_BY_VFORK,
		SHARED_FOR_GOOD
	} sharing;
	uint32_t losses; /* how often it has got over a loss of records */
	uint64_t fork; /* the last that it began */
	char **environment; /* room for an exec's */
	size_t environment_size;
	bool at_own_frame; /* an unwinder has come to code that an untraced program lacks */
};

#define NO_PERMIT UINT64_MAX
#define GUESTS 128

/* A page that the kernel zeroes in the child of any fork. */
struct process {
	uint64_t permit;
	uint32_t id;
	bool awaits_recorder; /* see `holds_children` */
	struct cursor guests[GUESTS]; /* of tasks that have no thread storage of their own */
} __attribute__((aligned(LARGEST_PAGE)));

extern __thread struct thread thread __attribute__((tls_model("initial-exec")));
extern struct process process;

/* NULL while nothing is to be traced. */
extern struct session *session;

/* The same, but it stays for the threads that are in the middle of something. */
extern struct session *pool;

/* The process has a seccomp filter, which may forbid any system call that it does not make. */
extern bool is_filtered;

/* waits.c. A wait begins zeroed. */
struct wait {
	uint64_t last_step, silence;
	uint32_t beat;
};

/* Whether the recorder is gone, or has been silent for too long. */
bool waits_are_futile(void);

/* Waits a little for a futex to change from `seen`. Returns false instead if that is futile. */
bool waits_go_on(struct wait *wait, __u32 *word, uint32_t seen);
void waits_end(const struct wait *wait);

/* blocks.c */
extern int (*system_clock)(int clock, void *time); /* NULL if cycles are counted */
uint64_t blocks_now(void);
struct block *blocks_at(uint32_t number);
uint32_t blocks_number(const struct block *block);
bool blocks_recorder_lives(void);

enum block_use {
	USE_ANY,
	USE_FIRST, /* as a task's first, which needs room for the task */
	USE_FIRST_AGAIN, /* by a task that has been refused, and waits for room no more */
};

/* Waits for a zeroed block. NULL if there will be none. */
struct block *blocks_take(enum block_use use);
void blocks_give_back(struct block *block);
void blocks_announce(struct block *block);

/* records.c. A thread's id is this far into the C library's block for it, unless that is 0. */
extern size_t task_id_offset;
void records_put(uint32_t kind, uint64_t payload, uint64_t return_address, const uint64_t *data);
void records_put_gap(enum gap_cause cause, uint64_t address);
void records_put_hook(struct saved_registers *registers, uint64_t *sp, int32_t word);
void records_put_pair(struct saved_registers *registers, uint64_t *sp, int32_t word);

/*
 * requests.c. The first has the recorder patch what has been mapped, and does as it says. It
 * returns false if the recorder has not seen that through.
 */
bool requests_update(enum block_kind kind);
bool requests_follow_exec(int directory, const char *path, char *const *arguments);

/* Returns the number under which the recorder keeps the frames, or 0. */
uint64_t requests_walk_stack(void);

/* Has the recorder look for patches that were dropped unseen, and marks them. */
void requests_check_patches(void);

/* The trampolines of one module. */
struct area {
	const struct area_description *description; /* NULL if the entry is free */
	struct code_range range, code;
};

/* unwinders.c. The first gives the area with an address in its range or its code, or NULL. */
const struct area *unwinders_area_at(uint64_t address);
void unwinders_add_area(uint64_t start, uint64_t size, const struct area_description *description);
void unwinders_remove_area(uint64_t start);
void unwinders_intercept(struct saved_registers *registers, uint64_t *sp, enum intercept kind);

/* faults.c. Returns whether the call is of no further concern. */
bool faults_intercept(struct saved_registers *registers, const uint64_t *sp, enum intercept kind);

/* thunks.c */
void thunks_set_foreign(const struct code_range *ranges, size_t count);
void thunks_depart(struct saved_registers *registers, uint64_t *sp, int32_t word);

/* values.c */
void values_read(struct saved_registers *registers, uint64_t *sp, int32_t word);

/* counters.c */
bool counters_read(struct value_read read, __u64 *word);

/* start.c. It does nothing unless the runtime has joined while it was being relocated. */
void start_recording(void);

/* python_start.c */
void python_start(void);

/* signals.c */
void signals_catch(uint64_t set);

/* intercepts.c */
void intercepts_handle(struct saved_registers *registers, uint64_t *sp, int32_t word);

/*
 * environment.c. Takes out what brought the runtime in, and returns the session's id or -1.
 * *margins gets those that the program before has left.
 */
struct margins;
int environment_clean(char **environment, struct margins *margins);

bool environment_can_follow(char **environment);

/* A copy that brings the runtime into the next program too, or the original. */
char **environment_for_exec(char **environment);

/* hooks.S */
void runtime_record(void), runtime_returned(void), runtime_depart(void), runtime_intercept(void);
void runtime_values(void), runtime_signal_return(void);
extern const char thunks[];

#pragma GCC visibility pop
