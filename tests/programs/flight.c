/* Programs for the flight recorder. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

LEAF(before)
LEAF(after)
LEAF(step)

static volatile int done;

KEEP void handle(int sleep_milliseconds)
{
	if (sleep_milliseconds)
		usleep(sleep_milliseconds * 1000);
	WORK();
}

/* Arguments: how many calls to make, and how long the one in their middle takes. */
SCENARIO(one_slow_call)
{
	long calls = atol(argv[1]);
	int milliseconds = atoi(argv[2]);

	for (long i = 0; i < calls; i++) {
		if (i == calls / 2)
			before();
		handle(i == calls / 2 ? milliseconds : 0);
		if (i == calls / 2)
			after();
	}
	puts("done");
	return 0;
}

KEEP void *flood(void *unused)
{
	while (!done)
		step();
	return NULL;
}

KEEP void *idle(void *unused)
{
	for (;;)
		pause();
}

/* A slow call whose entry another thread has long pushed out of the ring when it ends. */
SCENARIO(slow_call_in_a_flood)
{
	pthread_t idler, flooder;

	pthread_create(&idler, NULL, idle, NULL);
	pthread_create(&flooder, NULL, flood, NULL);
	handle(1500);
	done = 1;
	return pthread_join(flooder, NULL);
}

/* Each of the slow calls is followed by enough others to fill a small ring. */
SCENARIO(many_slow_calls)
{
	for (int i = atoi(argv[1]); i; i--) {
		handle(20);
		for (int j = 0; j < 20000; j++)
			step();
	}
	return 0;
}

KEEP void fault(void)
{
	*(volatile int *)(long)done = 1;
}

SCENARIO(crash)
{
	for (int i = 0; i < 50000; i++)
		step();
	fault();
	return 0;
}

SCENARIO(crash_of_a_child)
{
	if (!fork())
		fault();
	wait(NULL);
	return 0;
}

KEEP void *visit(void *name)
{
	prctl(PR_SET_NAME, name);
	step();
	return NULL;
}

/* Arguments: how many threads come and go, and after how many of them a process does. */
SCENARIO(churn)
{
	for (long i = 1; i <= atol(argv[1]); i++) {
		pthread_t thread;
		char name[16];

		snprintf(name, sizeof(name), "visitor-%ld", i % 1000);
		CHECK(!pthread_create(&thread, NULL, visit, name) && !pthread_join(thread, NULL));
		if (i % atol(argv[2]))
			continue;
		if (!fork())
			_exit(!!visit("child"));
		wait(NULL);
	}
	return 0;
}
