/* Prints the stack in several ways, from many places, as offsets that are the same in every run. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unwind.h>

#include "scenario.h"

KEEP void print_address(void *address)
{
	Dl_info place;

	if (dladdr(address, &place))
		printf(" %s+%tx", place.dli_fname, (char *)address - (char *)place.dli_fbase);
	else
		printf(" %p", address);
}

KEEP _Unwind_Reason_Code print_frame(struct _Unwind_Context *context, void *unused)
{
	print_address((void *)_Unwind_GetIP(context));
	return _URC_NO_REASON;
}

/* As far as the frame of a function that has set `outermost`. */
static void **outermost;

KEEP void walk(void)
{
	void *frames[64];

	print_address(__builtin_return_address(0));
	for (void **link = __builtin_frame_address(0); outermost && link < outermost; link = *link)
		print_address(link[1]);
	for (int i = 0, count = backtrace(frames, 64); i < count; i++)
		print_address(frames[i]);
	printf(" ended by %d\n", _Unwind_Backtrace(print_frame, NULL));
}

KEEP void by_tail_call(void)
{
	walk();
}

KEEP void by_tail_call_to_library(void)
{
	_Unwind_Backtrace(print_frame, NULL);
}

KEEP int compare(const void *a, const void *b)
{
	walk();
	return 0;
}

KEEP void by_callback(void)
{
	static int pair[2];

	qsort(pair, 2, sizeof(*pair), compare);
}

KEEP void on_signal(int number)
{
	walk();
}

/* The C library calls it, and it jumps back there: no patched code sees it return. */
KEEP int compare_by_signal(const void *a, const void *b)
{
	return raise(SIGUSR1);
}

KEEP void *everywhere(void *unused)
{
	static int pair[2];

	walk();
	by_tail_call();
	by_tail_call_to_library();
	by_callback();
	raise(SIGUSR1);
	qsort(pair, 2, sizeof(*pair), compare_by_signal);
	return NULL;
}

SCENARIO(places)
{
	pthread_t thread;

	signal(SIGUSR1, on_signal);
	everywhere(NULL);
	return pthread_create(&thread, NULL, everywhere, NULL) || pthread_join(thread, NULL);
}

/* Each link of the chain calls the next, or jumps to it if its bit is set. */
static volatile int jumps;

#define LINK(name, bit, next)                                                       \
	KEEP void name(void)                                                        \
	{                                                                           \
		if (jumps & bit) {                                                  \
			asm volatile("nop"); /* or the two calls would be merged */ \
			next();                                                     \
			return;                                                     \
		}                                                                   \
		WORK();                                                             \
		next();                                                             \
		WORK();                                                             \
	}

LINK(fourth, 8, walk)
LINK(third, 4, fourth)
LINK(second, 2, third)
LINK(first, 1, second)

/* With an argument, it also follows the frame pointers. */
SCENARIO(chains)
{
	outermost = argc > 1 ? __builtin_frame_address(0) : NULL;
	for (jumps = 0; jumps < 16; jumps++)
		first();
	return 0;
}

/* Each faults in the instruction that its probe or its patch is on. */
KEEP int load(const int *pointer)
{
	return *pointer;
}

KEEP void call(void (**pointer)(void))
{
	(*pointer)();
}

static sigjmp_buf recovery;

KEEP void on_fault(int number)
{
	walk();
	siglongjmp(recovery, 1);
}

SCENARIO(faults)
{
	int (*volatile loader)(const int *) = load;
	void (*volatile caller)(void (**)(void)) = call;

	if (argc == 1)
		signal(SIGSEGV, on_fault);
	if (!sigsetjmp(recovery, 1))
		sink = loader(NULL);
	if (!sigsetjmp(recovery, 1))
		caller(NULL);
	return 0;
}

/* The processor's trap flag brings a signal after every instruction. */
#define TRAP_FLAG 0x100

static volatile int stepping;

KEEP void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
	void *frames[64];

	*flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	for (int i = 2, count = backtrace(frames, 64); i < count; i++)
		print_address(frames[i]);
	putchar('\n');
}

KEEP int tiny(int value)
{
	return value > 2 ? value : 7;
}

KEEP int realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64))), variable[size];

	aligned[0] = variable[0] = tiny(size);
	return aligned[0] + variable[0];
}

KEEP int compare_by_library(const void *a, const void *b)
{
	return atoi(a);
}

KEEP void stepped(void)
{
	static char pair[2][2] = { "0", "0" };
	int (*volatile pointer)(int) = tiny;

	for (int i = 1; i < 4; i++)
		sink = realigned(i) + pointer(i);
	qsort(pair, 2, sizeof(*pair), compare_by_library);
}

SCENARIO(every_instruction)
{
	void *frame;

	backtrace(&frame, 1); /* loads the unwinder */
	stepped(); /* and binds the library calls */
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	stepping = 1;
	raise(SIGTRAP);
	stepped();
	stepping = 0;
	return 0;
}
