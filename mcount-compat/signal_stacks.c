#include "mcount-compat/signal_stacks.h"

#include <errno.h>

#include "mcount-compat/mappings.h"
#include "mcount-compat/records.h"

#define SS_IS_DISABLED 2
#define MOST_STAND_INS 256

/* What the kernel reckons for AMX, which a process must ask for. */
#define OPTIONAL_STATE 8192

/* With the slack that the kernel's own figure has, this is what a hook takes. */
#define HOOK_ROOM 256

/* Also enough for hooks that read values, and for a nested signal. */
#define ADDED_ROOM (16UL << 10)

struct signal_stack {
	uint64_t start;
	int flags;
	uint64_t size;
};

/* An entry, once set, never changes. Each stack keeps its stand-in, whichever thread has it. */
static struct stand_in {
	struct code_range own, larger;
} stand_ins[MOST_STAND_INS];
static size_t stand_in_count;

static bool is_small(const struct signal_stack *stack)
{
	uint64_t frame =
		signal_frame_size - (signal_frame_size > OPTIONAL_STATE ? OPTIONAL_STATE : 0);

	/* A stand-in would outlast the patches that hide it. */
	return !is_attached && !(stack->flags & SS_IS_DISABLED) && stack->size <= frame + HOOK_ROOM;
}

static void enlarge(struct signal_stack *stack)
{
	struct code_range own = { stack->start, stack->size };
	uint64_t size = whole_pages(own.size + ADDED_ROOM);
	size_t i = 0;
	long start;

	while (i < MOST_STAND_INS &&
	       (load(&stand_ins[i].own.start) != own.start || stand_ins[i].own.size != own.size))
		i++;
	if (i == MOST_STAND_INS) {
		i = __atomic_fetch_add(&stand_in_count, 1, __ATOMIC_RELAXED);
		start = i >= MOST_STAND_INS || is_filtered ? -1 : map_anonymous(size);
		if (start < 0)
			return;
		stand_ins[i] = (struct stand_in){ { 0, own.size }, { start, size } };
		store(&stand_ins[i].own.start, own.start);
	}
	stack->start = stand_ins[i].larger.start;
	stack->size = stand_ins[i].larger.size;
}

static void show_own(struct signal_stack *stack)
{
	for (size_t i = 0; i < MOST_STAND_INS && stack->start; i++) {
		if (stand_ins[i].larger.start == stack->start) {
			stack->start = stand_ins[i].own.start;
			stack->size = stand_ins[i].own.size;
			return;
		}
	}
}

static bool is_readable(const struct signal_stack *stack)
{
	return is_filtered || (mappings_compare((uintptr_t)&stack->start, 0) != -EFAULT &&
			       mappings_compare((uintptr_t)&stack->size, 0) != -EFAULT);
}

/* Where a stand-in may be involved, the call is made here, and the program's own does nothing. */
void signal_stacks_intercept(const struct system_call *call)
{
	const struct signal_stack *wanted = (void *)*call_argument(call, 0);
	struct signal_stack *old = (void *)*call_argument(call, 1);
	struct signal_stack stack;

	if (wanted && !is_readable(wanted))
		return;
	stack = wanted ? *wanted : (struct signal_stack){ 0 };
	if ((load(&stand_in_count) || (wanted && is_small(&stack))) &&
	    !SYSTEM(sigaltstack, wanted, old)) {
		*call_argument(call, 0) = *call_argument(call, 1) = 0;
		if (old)
			show_own(old);
		if (wanted && is_small(&stack)) {
			enlarge(&stack);
			SYSTEM(sigaltstack, &stack, NULL);
		}
	}
	stack.size = stack.flags & SS_IS_DISABLED ? 0 : stack.size;
	if (wanted)
		records_put(HOOK_SIGNAL_STACK, PLACE(stack.start), 0, &stack.size);
}
