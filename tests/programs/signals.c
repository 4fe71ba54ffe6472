/* Signal handlers. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "scenario.h"

LEAF(note)
LEAF(after)

static volatile int handled;

KEEP void on_signal(int number)
{
	note();
	handled++;
}

INLINE void handle(int number, void (*handler)(int), int flags)
{
	static struct sigaction action;

	action.sa_handler = handler;
	action.sa_flags = flags;
	CHECK(!sigaction(number, &action, NULL));
}

KEEP void provoke(void)
{
	raise(SIGUSR1);
	WORK();
}

INLINE int provoke_with(void (*handler)(int), int flags)
{
	handle(SIGUSR1, handler, flags);
	provoke();
	after();
	return handled != 1;
}

SCENARIO(same_stack)
{
	return provoke_with(on_signal, 0);
}

INLINE void use_stack(char *memory, size_t size)
{
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = size }, NULL));
}

SCENARIO(stack_below)
{
	static char memory[1 << 16];

	use_stack(memory, sizeof(memory));
	return provoke_with(on_signal, SA_ONSTACK);
}

SCENARIO(stack_above)
{
	char memory[1 << 16];

	use_stack(memory, sizeof(memory));
	return provoke_with(on_signal, SA_ONSTACK);
}

KEEP void on_outer_signal(int number)
{
	raise(SIGUSR2);
	WORK();
}

SCENARIO(two_deep)
{
	handle(SIGUSR2, on_signal, 0);
	return provoke_with(on_outer_signal, 0);
}

static sigjmp_buf landing;

KEEP void escape(int number)
{
	siglongjmp(landing, 1);
}

/* With an argument, the handler runs on another stack. */
SCENARIO(jump_out)
{
	char memory[1 << 16];

	use_stack(memory, sizeof(memory));
	handle(SIGUSR1, escape, argc > 1 ? SA_ONSTACK : 0);
	if (!sigsetjmp(landing, 1))
		provoke();
	after();
	return 0;
}

/* The timer counts only time in user mode, so it can expire nowhere but in the loop. */
KEEP void spin(void)
{
	static const struct itimerval soon = { .it_value.tv_usec = 30000 };

	setitimer(ITIMER_VIRTUAL, &soon, NULL);
	while (!handled)
		;
}

SCENARIO(interrupt_loop)
{
	handle(SIGVTALRM, on_signal, 0);
	spin();
	after();
	return 0;
}

KEEP void busy(void)
{
	after();
	WORK();
}

/* Signals land everywhere. Prints how many rounds and how many signals there were. */
INLINE int work_under_timer(long microseconds, int most_rounds, int most_signals)
{
	const struct itimerval often = { { 0, microseconds }, { 0, microseconds } };
	static const struct itimerval never;
	int rounds;

	handle(SIGALRM, on_signal, 0);
	setitimer(ITIMER_REAL, &often, NULL);
	for (rounds = 0; rounds < most_rounds && handled < most_signals; rounds++)
		busy();
	setitimer(ITIMER_REAL, &never, NULL);
	printf("%d %d\n", rounds, handled);
	return 0;
}

SCENARIO(storm)
{
	return work_under_timer(500, 20000, 200);
}

/* Enough signals that some land on each instruction of an in-process hook. */
SCENARIO(long_storm)
{
	return work_under_timer(50, 3000000, 5000);
}

KEEP void on_signal_stall(int number)
{
	pid_t waker;

	if (++handled % 10)
		return;
	waker = fork();
	if (!waker)
		for (;; kill(getppid(), SIGCONT))
			usleep(150000);
	CHECK(waker > 0 && !raise(SIGSTOP) && !kill(waker, SIGKILL));
}

/* Some handlers stop their process for a while, as a pre-emption would. */
SCENARIO(stalling_storm)
{
	handle(SIGALRM, on_signal_stall, 0);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 900 }, { 0, 900 } }, NULL);
	while (handled < 100)
		busy();
	return signal(SIGALRM, SIG_IGN) == SIG_ERR;
}

/* The handler never returns to whatever it interrupted. */
SCENARIO(storm_of_jumps)
{
	static const struct itimerval soon = { .it_value.tv_usec = 100 };
	static volatile int jumps;

	handle(SIGALRM, escape, 0);
	sigsetjmp(landing, 1);
	if (jumps++ < 20) {
		setitimer(ITIMER_REAL, &soon, NULL);
		for (;;)
			busy();
	}
	note();
	return 0;
}

static int page[1024] __attribute__((aligned(4096)));

KEEP void repair(int number)
{
	mprotect(page, sizeof(page), PROT_READ | PROT_WRITE);
}

KEEP void store(int *place)
{
	*place = 5;
}

SCENARIO(repaired_fault)
{
	handle(SIGSEGV, repair, 0);
	mprotect(page, sizeof(page), PROT_NONE);
	store(page);
	after();
	return page[0] != 5;
}

KEEP void breakpoint(void)
{
#ifdef __aarch64__
	raise(SIGTRAP); /* brk would be run again */
#else
	__asm__ volatile("int3");
#endif
}

SCENARIO(own_breakpoint)
{
	handle(SIGTRAP, on_signal, 0);
	breakpoint();
	after();
	return handled != 1;
}
