/* Programs that leave the mcount runtime little room. */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenario.h"

#define MEGABYTE (1L << 20)
#define LIMIT (40 * MEGABYTE)
#define PAINT 0x5a

LEAF(step)

KEEP double with_values(const char *text, double real)
{
	step();
	return real + *text;
}

/* Enough to fill several blocks. */
KEEP void work(int unused)
{
	for (int i = 0; i < 2000; i++)
		sink = (unsigned)with_values("text", i);
}

/* Prints how many bytes of its alternate stack a signal takes. */
SCENARIO(measures_signal_stack)
{
	static char stack[1 << 16];
	size_t unused = 0;

	memset(stack, PAINT, sizeof(stack));
	CHECK(!sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL));
	CHECK(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = work, .sa_flags = SA_ONSTACK },
			 NULL));
	raise(SIGUSR1);
	while (stack[unused] == PAINT)
		unused++;
	return printf("%zu\n", sizeof(stack) - unused) < 0;
}

/* The argument is its size. The program finds it as it has set it, and nothing below it changes. */
SCENARIO(has_small_signal_stack)
{
	static char memory[1 << 16];
	stack_t stack = { memory + 4096, 0, atol(argv[1]) }, old;

	memset(memory, PAINT, sizeof(memory));
	CHECK(sigaltstack(&(stack_t){ memory, 0, 16 }, NULL) && errno == ENOMEM);
	CHECK(!sigaltstack(&stack, NULL));
	CHECK(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = work, .sa_flags = SA_ONSTACK },
			 NULL));
	raise(SIGUSR1);
	CHECK(!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &old));
	CHECK(old.ss_sp == stack.ss_sp && old.ss_size == stack.ss_size);
	for (int i = 0; i < 4096; i++)
		CHECK(memory[i] == PAINT);
	return 0;
}

KEEP void *in_thread(void *unused)
{
	work(0);
	return NULL;
}

SCENARIO(has_least_thread_stack)
{
	pthread_attr_t attributes;
	pthread_t thread;

	return pthread_attr_init(&attributes) ||
	       pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) ||
	       pthread_create(&thread, &attributes, in_thread, NULL) || pthread_join(thread, NULL);
}

/* Most of the limit can be had, and no more than that. */
INLINE int use_address_space(void)
{
	struct rlimit limit;

	CHECK(!getrlimit(RLIMIT_AS, &limit));
	printf("%ld %ld\n", (long)limit.rlim_cur, (long)limit.rlim_max);
	CHECK(!!malloc(limit.rlim_cur - 8 * MEGABYTE));
	CHECK(!malloc(8 * MEGABYTE));
	work(0);
	return 0;
}

SCENARIO(inherits_address_limit)
{
	return use_address_space();
}

SCENARIO(limits_address_space)
{
	struct rlimit old;

	CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){ LIMIT / 2, 2 * LIMIT }));
	CHECK(!prlimit(0, RLIMIT_AS, &(struct rlimit){ LIMIT, LIMIT }, &old));
	CHECK(old.rlim_cur == LIMIT / 2 && old.rlim_max == 2 * LIMIT);
	CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){ LIMIT, LIMIT + 1 }) && errno == EPERM);
	CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){ LIMIT, LIMIT - 1 }) && errno == EINVAL);
	CHECK(syscall(SYS_setrlimit, RLIMIT_AS, 8) && errno == EFAULT);
	CHECK(!syscall(SYS_getrlimit, RLIMIT_AS, &old) && old.rlim_cur == LIMIT);
	return use_address_space();
}

INLINE long locked_bytes(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];

	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmLck:", 6))
			return atol(line + 6) << 10;
	return -1;
}

/* The argument is mlockall()'s flags. */
SCENARIO(locks_memory)
{
	static char untouched[MEGABYTE] __attribute__((aligned(4096)));
	int flags = atoi(argv[1]);
	unsigned char is_present;
	long locked;

	if (mlockall(flags))
		return printf("%s, and %ld are locked\n", strerror(errno), locked_bytes()) < 0;
	locked = locked_bytes();
	CHECK(locked > 2 * MEGABYTE && locked < 8 * MEGABYTE);
	CHECK(!mincore(untouched + MEGABYTE / 2, 1, &is_present));
	CHECK(!!malloc(MEGABYTE));
	work(0);
	return printf("%d %d\n", is_present & 1, locked_bytes() >= locked + MEGABYTE) < 0;
}
