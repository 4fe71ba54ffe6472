#include "mcount-compat/faults.h"

#include <errno.h>
#include <signal.h>

#include "mcount-compat/patches.h"
#include "mcount-compat/records.h"

#define FAULT_SIGNALS (1 << SIGILL | 1 << SIGTRAP | 1 << SIGBUS | 1 << SIGFPE | 1 << SIGSEGV)

/* A handler that pushes a return address for the interrupted code skips at most the red zone. */
#define MOST_PUSHED 256

#define HAS_RESTORER 0x04000000

typedef void fault_handler(int signal, siginfo_t *info, void *context);

struct kernel_sigaction {
	fault_handler *handler;
	uint64_t flags, restorer, mask;
};

static fault_handler *handlers[SIGSEGV + 1];

/* The last entry whose key, which is its first member, is at most `key`; or NULL. */
static const void *floor_entry(const struct area *area, struct area_table table, size_t size,
			       uint64_t key)
{
	const char *entries = (const char *)area->range.start + table.offset;
	uint32_t low = 0, high = table.count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (*(const uint32_t *)(entries + middle * size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? entries + (low - 1) * size : NULL;
}

/* A fault is at an instruction; a watchpoint or a single step traps behind it. */
static struct position original_of(struct position at)
{
	const struct area *area = patches_area_at(at.ip);
	uint64_t place = area ? at.ip - area->range.start : 0;
	const struct moved_copy *copy =
		area && place < area->range.size ?
			floor_entry(area, area->description->copies, sizeof(*copy), place) :
			NULL;

	if (!copy || (place != copy->place && place != copy->place + copy->length))
		return at;
	return (struct position){ area->code.start + copy->instruction + (place - copy->place),
				  at.sp + copy->growth };
}

/* Where the instruction at an address now runs: in a trampoline if it was moved. */
static uint64_t way_to(uint64_t address)
{
	const struct area *area = patches_area_at(address);
	uint64_t instruction = area ? address - area->code.start : 0;
	const struct moved_entry *entry =
		area && instruction < area->code.size ?
			floor_entry(area, area->description->entries, sizeof(*entry), instruction) :
			NULL;

	return entry && entry->instruction == instruction ? area->range.start + entry->place :
							    address;
}

/* Writes only a word that changes, since it may be read-only otherwise. */
static void redirect(uint64_t *address)
{
	uint64_t way = way_to(*address);

	if (way != *address)
		*address = way;
}

static void resume(ucontext_t *context, const struct fault *fault)
{
	uint64_t *ip = machine_context_ip(context), *sp = machine_context_sp(context);
	uint64_t pushed = fault->shown.sp - *sp;

	/* Trying again must not pass the instruction's hooks a second time. */
	if (*ip == fault->shown.ip && !pushed) {
		*ip = fault->actual.ip;
		*sp = fault->actual.sp;
		return;
	}
	redirect(ip);
	/* The handler may have made the interrupted code call a function. */
	if (HAS_LINK_REGISTER || (pushed >= RETURN_SLOT && pushed <= MOST_PUSHED))
		redirect(machine_context_return_address(context));
}

static __attribute__((noinline)) void translate_and_call(int signal, siginfo_t *info,
							 ucontext_t *context)
{
	uint64_t *ip = machine_context_ip(context), *sp = machine_context_sp(context);
	struct fault fault = { context, { *ip, *sp } };

	fault.shown = original_of(fault.actual);
	*ip = fault.shown.ip;
	*sp = fault.shown.sp;
	if ((uintptr_t)info->si_addr == fault.actual.ip)
		info->si_addr = (void *)fault.shown.ip;
	thread.last_fault = fault;
	load (&handlers[signal])(signal, info, context);
	if (session)
		records_put(HOOK_HANDLED, PLACE(machine_stack_pointer() - RETURN_SLOT), 0, NULL);
	thread.last_fault.context = NULL;
	resume(context, &fault);
}

/* Away from patched code it is a tail call. A program may also call it, to pass a signal on. */
static void relay(int signal, siginfo_t *info, void *context)
{
	if (context && patches_area_at(*machine_context_ip(context)))
		translate_and_call(signal, info, context);
	else
		load (&handlers[signal])(signal, info, context);
}

static bool is_fault(int signal)
{
	return signal > 0 && signal <= SIGSEGV && FAULT_SIGNALS >> signal & 1;
}

/* The child of a vfork has handlers of its own, but the table that it sees is its parent's. */
static bool borrows_memory(void)
{
	return thread.sharing != UNSHARED && thread.cursor.task != (uint32_t)SYSTEM(gettid, 0);
}

/* Replaces the handler of a new action, if any. Returns the one that the relay has had so far. */
static fault_handler *interpose(int signal, fault_handler **handler, uint64_t flags)
{
	if ((uintptr_t)*handler <= (uintptr_t)SIG_IGN || *handler == relay ||
	    !(flags & SA_SIGINFO || MACHINE_ALWAYS_PASSES_CONTEXT) || borrows_memory())
		return load(&handlers[signal]);
	return __atomic_exchange_n(&handlers[signal], __atomic_exchange_n(handler, relay, 0),
				   __ATOMIC_SEQ_CST);
}

/*
 * The old action must be corrected afterwards, so these make the call themselves. The program's own
 * call is then left with nothing to set or get; or, after a failure, as it was, to fail too.
 */
static void conclude(int signal, long status, fault_handler *before, fault_handler **old,
		     uint64_t *new_argument, uint64_t *old_argument)
{
	if (status) {
		store(&handlers[signal], before);
		return;
	}
	if (old && *old == relay)
		*old = before;
	*new_argument = *old_argument = 0;
}

static void before_sigaction(struct saved_registers *registers, const uint64_t *sp)
{
	int (*call)(int, const struct sigaction *, struct sigaction *) =
		(void *)machine_reentry(sp);
	uint64_t *new = machine_argument(registers, 1), *old = machine_argument(registers, 2);
	int signal = (int)*machine_argument(registers, 0);
	struct sigaction action;
	fault_handler *before;

	if (!is_fault(signal))
		return;
	before = load(&handlers[signal]);
	if (*new) {
		action = *(const struct sigaction *)*new;
		before = interpose(signal, &action.sa_sigaction, action.sa_flags);
	}
	conclude(signal, call(signal, *new ? &action : NULL, (void *)*old), before, (void *)*old,
		 new, old);
}

static void before_syscall(struct saved_registers *registers)
{
	uint64_t *new = machine_argument(registers, 2), *old = machine_argument(registers, 3);
	uint64_t size = *machine_argument(registers, 4);
	int signal = (int)*machine_argument(registers, 1);
	struct kernel_sigaction action;
	fault_handler *before;

	if (*machine_argument(registers, 0) != SYS_rt_sigaction || !is_fault(signal))
		return;
	before = load(&handlers[signal]);
	if (*new) {
		/* The kernel reads the action before it refuses one for SIGKILL. */
		if (size != sizeof(action.mask) ||
		    SYSTEM(rt_sigaction, SIGKILL, *new, 0, size) != -EINVAL)
			return;
		action = *(const struct kernel_sigaction *)*new;
		before = interpose(signal, &action.handler, action.flags);
	}
	conclude(signal, SYSTEM(rt_sigaction, signal, *new ? &action : NULL, *old, size), before,
		 (void *)*old, new, old);
}

static void before_setcontext(ucontext_t *context)
{
	if (context && context == thread.last_fault.context)
		resume(context, &thread.last_fault);
	else if (context)
		redirect(machine_context_ip(context));
	thread.last_fault.context = NULL;
}

bool faults_intercept(struct saved_registers *registers, const uint64_t *sp, enum intercept kind)
{
	if (kind == INTERCEPT_SIGACTION)
		before_sigaction(registers, sp);
	else if (kind == INTERCEPT_SYSCALL)
		before_syscall(registers);
	else if (kind == INTERCEPT_SETCONTEXT)
		before_setcontext((void *)*machine_argument(registers, 0));
	return kind == INTERCEPT_SIGACTION || kind == INTERCEPT_SETCONTEXT;
}

/* Unlike the program's own calls, these two run while its other threads are stopped. */
void faults_begin_relaying(void)
{
	for (int signal = 1; signal <= SIGSEGV; signal++) {
		struct kernel_sigaction action = { 0 };

		if (!is_fault(signal) ||
		    SYSTEM(rt_sigaction, signal, 0, &action, sizeof(action.mask)))
			continue;
		interpose(signal, &action.handler, action.flags);
		if (action.handler == relay)
			SYSTEM(rt_sigaction, signal, &action, 0, sizeof(action.mask));
	}
}

void faults_end_relaying(void)
{
	for (int signal = 1; signal <= SIGSEGV; signal++) {
		struct kernel_sigaction action = { 0 };

		if (!handlers[signal] ||
		    SYSTEM(rt_sigaction, signal, 0, &action, sizeof(action.mask)) ||
		    action.handler != relay)
			continue;
		action.handler = handlers[signal];
		SYSTEM(rt_sigaction, signal, &action, 0, sizeof(action.mask));
	}
}

static void on_trigger(int signal, siginfo_t *info __attribute__((unused)),
		       void *context __attribute__((unused)))
{
	records_put(HOOK_SIGNAL, signal, 0, NULL);
}

void faults_catch_triggers(uint64_t signals)
{
	const struct kernel_sigaction action = { on_trigger, SA_SIGINFO | SA_RESTART | HAS_RESTORER,
						 (uintptr_t)runtime_signal_return };

	for (; signals; signals &= signals - 1)
		SYSTEM(rt_sigaction, __builtin_ctzll(signals) + 1, &action, 0, sizeof(action.mask));
}
