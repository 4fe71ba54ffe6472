/* Throws. A function whose name begins with `lost` is always unwound, and no other ever is. */
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <exception>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>
#include <vector>

#include "scenario.h"

LEAF(tidy)
LEAF(handled)
LEAF(before)

struct Trouble {
};

struct Guard {
	__attribute__((always_inline, no_instrument_function)) ~Guard()
	{
		tidy();
	}
};

KEEP void lost_thrower(void)
{
	before();
	if (sink)
		throw Trouble(); /* the throw */
}

KEEP void lost_guarded(void)
{
	Guard guard;

	lost_thrower();
}

KEEP void lost_jumper(void)
{
	lost_guarded();
}

KEEP void catcher(void (*function)(void))
{
	try {
		function();
	} catch (...) {
		handled();
	}
	WORK();
}

SCENARIO(simple)
{
	catcher(lost_jumper);
	return 0;
}

/* Is driven as puppet.c is. Each line says how often to throw. */
SCENARIO(on_order)
{
	printf("%d\n", getpid());
	for (int count; !fflush(stdout) && scanf("%d", &count) == 1; puts("done"))
		while (count--)
			catcher(lost_jumper);
	return 0;
}

KEEP void lost_rethrower(void)
{
	try {
		lost_thrower();
	} catch (Trouble &) {
		handled();
		throw;
	}
}

static std::exception_ptr kept;

KEEP void keeper(void)
{
	try {
		lost_thrower();
	} catch (...) {
		kept = std::current_exception();
	}
}

KEEP void lost_relay(void)
{
	std::rethrow_exception(kept);
}

SCENARIO(rethrows)
{
	catcher(lost_rethrower);
	keeper();
	catcher(lost_relay);
	return 0;
}

struct Fussy {
	__attribute__((always_inline, no_instrument_function)) ~Fussy()
	{
		catcher(lost_thrower);
	}
};

KEEP void lost_fussy(void)
{
	Fussy fussy;

	lost_thrower();
}

SCENARIO(within_destructor)
{
	catcher(lost_fussy);
	return 0;
}

KEEP void lost_in_library(void)
{
	sink = std::vector<int>().at(sink);
}

SCENARIO(by_library)
{
	catcher(lost_in_library);
	return 0;
}

/* Run with -U for this one and its thrower. */
KEEP void private_matter(void)
{
	try {
		throw Trouble();
	} catch (...) {
	}
}

static jmp_buf escape;

KEEP void survivor(void)
{
	private_matter();
	WORK();
}

KEEP void leaper(void)
{
	private_matter();
	longjmp(escape, 1);
}

SCENARIO(caught_unseen)
{
	survivor();
	if (!setjmp(escape))
		leaper();
	return 0;
}

KEEP void lost_handler(int number)
{
	throw Trouble();
}

/* With -fnon-call-exceptions. It faults in an instruction that a patch has moved. */
KEEP int lost_loader(const volatile int *pointer)
{
	return *pointer;
}

KEEP void lost_faulting(void)
{
	Guard guard;

	sink = lost_loader(nullptr);
}

SCENARIO(from_signal)
{
	static char stack[1 << 17];
	stack_t other = { stack, 0, sizeof(stack) };
	struct sigaction action = {};

	action.sa_handler = lost_handler;
	action.sa_flags = SA_NODEFER | (argc > 1 ? SA_ONSTACK : 0);
	sigaltstack(&other, nullptr);
	sigaction(SIGSEGV, &action, nullptr);
	catcher(lost_faulting);
	catcher(lost_faulting);
	return 0;
}

static volatile int destroyed, rounds;

struct Counter {
	~Counter()
	{
		destroyed++;
	}
};

KEEP void spin(void)
{
	for (pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr); sink != 2; rounds++)
		tidy();
}

KEEP void *cancelled(void *unused)
{
	Counter counter;

	spin();
	return nullptr;
}

SCENARIO(cancellations)
{
	for (int i = 0; i < 20; i++) {
		pthread_t thread;

		rounds = 0;
		pthread_create(&thread, nullptr, cancelled, nullptr);
		while (!rounds)
			;
		pthread_cancel(thread);
		pthread_join(thread, nullptr);
	}
	return destroyed != 20;
}
