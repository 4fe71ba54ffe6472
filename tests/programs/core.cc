/* The core scenarios in one program, so that each way of building needs only one build. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static volatile int two = 2;

LEAF(leaf)
LEAF(after)

KEEP void inner()
{
	leaf();
	WORK();
}

KEEP void nesting()
{
	inner();
	leaf();
	WORK();
}

KEEP void hop_if(int wanted)
{
	if (wanted)
		leaf();
}

KEEP int hop_to_library()
{
	return getpid();
}

KEEP void tail_calls()
{
	static void (*volatile last)(int) = hop_if;

	hop_if(two - 2);
	CHECK(hop_to_library() > 0);
	last(two);
}

KEEP void recursion(int levels)
{
	if (levels)
		recursion(levels - 1);
	WORK();
}

/* Its frame is found through a register, since it is realigned and has arguments on the stack. */
KEEP int realigned(int size, int b, int c, int d, int e, int f, int g)
{
	alignas(128) volatile int aligned = b + c + d + e + f;
	volatile int *sized = static_cast<int *>(alloca(size * sizeof(int)));

	*sized = aligned;
	leaf();
	CHECK((unsigned long)&aligned % 128 == 0);
	return *sized + g;
}

LEAF(release)

struct guard {
	__attribute__((always_inline)) ~guard()
	{
		release();
	}
};

KEEP void thrower()
{
	throw 7;
}

KEEP void guarded()
{
	guard held;

	thrower();
}

KEEP void exceptions()
{
	try {
		guarded();
	} catch (int) {
		after();
	}
}

static jmp_buf landing;

KEEP void jump_back()
{
	longjmp(landing, 1);
}

KEEP void go_down()
{
	jump_back();
	WORK();
}

KEEP void long_jump()
{
	if (!setjmp(landing))
		go_down();
	after();
}

KEEP int compare(const void *, const void *)
{
	leaf();
	return two;
}

KEEP void callbacks()
{
	static int pair[2];

	qsort(pair, two, sizeof(*pair), compare);
}

KEEP void on_signal(int)
{
	WORK();
	leaf();
}

KEEP void signals()
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	after();
}

KEEP void *worker(void *)
{
	inner();
	return nullptr;
}

KEEP void threads()
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, nullptr, worker, nullptr));
	pthread_join(thread, nullptr);
	after();
}

KEEP void forks()
{
	int status;

	if (!fork()) {
		inner();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	after();
}

int main()
{
	nesting();
	tail_calls();
	recursion(two);
	CHECK(realigned(two, 1, 2, 3, 4, 5, 6) == 21);
	exceptions();
	long_jump();
	callbacks();
	signals();
	threads();
	forks();
	return 0;
}
