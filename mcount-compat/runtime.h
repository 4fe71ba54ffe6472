/*
 * The in-process runtime of the mcount engine. It links to nothing, and once the program runs it
 * makes system calls only where the program is making the like: at a fork, an exec or a dlopen.
 */
#pragma once

#include <linux/mman.h>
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

struct position {
	uint64_t ip, sp;
};

/* Where a moved instruction has faulted, and where the program's handler is told that it has. */
struct fault {
	const ucontext_t *context;
	struct position actual, shown;
};

/* The hooks read the first two words. */
struct thread_state {
	uint64_t permit; /* equals the process's while the hooks may take their fast path */
	struct cursor cursor;
	uint32_t process; /* in which the cursor is valid */
	uint32_t parent;
	enum {
		UNSHARED,
		SHARED_BY_VFORK,
		SHARED_FOR_GOOD
	} sharing;
	uint32_t losses; /* how often it has resumed after losing records */
	uint64_t fork; /* the number of its last fork */
	char **environment; /* room for an exec's */
	size_t environment_size;
	bool at_own_frame; /* an unwinder is at a frame that an untraced program lacks */
	struct fault last_fault; /* for a handler that leaves by setcontext() */
	uint64_t repeated_limits[2]; /* see limits_prlimit() */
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

#ifdef INJECTED
struct thread_state *threads_find_own(void);
#define thread (*threads_find_own())
#else
#define INJECTED 0
extern __thread struct thread_state thread __attribute__((tls_model("initial-exec")));
#endif
extern struct process process;

/* How many sessions the injected runtime has joined. */
extern uint32_t session_number;

/* The process was running before the runtime came, and is to run on when that has left. */
extern bool is_attached;
extern bool leaves_children; /* a forked process is not traced */

/* NULL while nothing is to be traced. */
extern struct session *session;

/* The same, but never cleared, for threads that are in the middle of using it. */
extern struct session *pool;

/* The process has a seccomp filter, which may forbid any system call that it does not make. */
extern bool is_filtered;

/* These are set once, at the start. */
extern int (*system_clock)(int clock, void *time); /* NULL if cycles are counted */
extern size_t task_id_offset; /* of a thread's id in the C library's block for it, or 0 */
extern uint64_t page_size, signal_frame_size; /* the second is AT_MINSIGSTKSZ */

/* With AVX-512. On x86-64 the kernel tells only from 5.14 on. */
#define USUAL_SIGNAL_FRAME 3632

/* What the permits are while hooks may take their fast path. */
static inline uint64_t own_permit(void)
{
	return system_clock ? 0 : (uint64_t)session_number << 32 | load(&process.id);
}

/* Returns the address of zeroed, private memory, or a negative errno. */
static inline long map_anonymous(uint64_t size)
{
	return SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

/* A system call that the program is about to make, through its own wrapper or syscall(). */
struct system_call {
	struct saved_registers *registers;
	uint64_t *sp;
	bool has_number; /* before the arguments */
};

/* Writing through the result changes the program's call. */
static inline uint64_t *call_argument(const struct system_call *call, int index)
{
	index += call->has_number;
	return index < 6 ? machine_argument(call->registers, index) :
			   machine_seventh_argument(call->registers, call->sp);
}

static inline uint64_t whole_pages(uint64_t size)
{
	return (size + page_size - 1) & -page_size;
}

static inline bool range_holds(struct code_range range, uint64_t address)
{
	return address - range.start < range.size;
}

static inline uint64_t range_end(struct code_range range)
{
	return range.start + range.size;
}

/* Keeps in *first the lowest of the ranges that end behind `address`. It begins empty. */
static inline void range_keep_first(struct code_range *first, struct code_range range,
				    uint64_t address)
{
	if (range.size && range_end(range) > address &&
	    (!first->size || range.start < first->start))
		*first = range;
}

/* How hooks.S calls C: with the program's registers and stack pointer, and the hook's word. */
typedef void hook_handler(struct saved_registers *registers, uint64_t *sp, int32_t word);

/* hooks.S */
void runtime_record(void), runtime_returned(void), runtime_depart(void), runtime_intercept(void);
void runtime_values(void), runtime_signal_return(void);
extern const char thunks[];

#pragma GCC visibility pop
