/* Threads whose calls interleave unevenly, a thread that wakes another, and a deep recursion. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

static long rounds;

LEAF(leaf)
LEAF(rare)

KEEP void nest(int depth)
{
	if (depth)
		nest(depth - 1);
	leaf();
	WORK();
}

KEEP void step(long round)
{
	nest((int)(round % 3));
	if (round % 1000 == 999)
		rare();
	if (round % 700 == 0)
		usleep(200);
	WORK();
}

KEEP void *work(void *share)
{
	for (long round = 0; round < rounds / (long)share; round++)
		step(round);
	return NULL;
}

SCENARIO(threads)
{
	pthread_t others[2];

	rounds = strtol(argv[argc - 1], NULL, 10);
	CHECK(!pthread_create(&others[0], NULL, work, (void *)1));
	CHECK(!pthread_create(&others[1], NULL, work, (void *)5));
	work((void *)2);
	pthread_join(others[0], NULL);
	pthread_join(others[1], NULL);
	return 0;
}

static int ends[2];

KEEP void *answer(void *unused)
{
	usleep(400000);
	CHECK(write(ends[1], "", 1) == 1);
	return unused;
}

KEEP void await_answer(void)
{
	char byte;

	CHECK(read(ends[0], &byte, 1) == 1);
	leaf();
	WORK();
}

SCENARIO(woken)
{
	pthread_t other;

	CHECK(!pipe(ends) && !pthread_create(&other, NULL, answer, NULL));
	await_answer();
	return pthread_join(other, NULL);
}

SCENARIO(deep)
{
	nest((int)strtol(argv[argc - 1], NULL, 10));
	rare();
	return 0;
}
