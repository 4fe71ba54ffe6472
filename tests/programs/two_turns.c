/*
 * Two threads take turns of 1,000 calls, so in any stretch of time ping and pong differ by at most
 * 1,000. A third sleeps all the while.
 */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "scenario.h"

static sem_t turns[2], idling;

LEAF(ping)
LEAF(pong)

KEEP void *play(void *argument)
{
	long side = (long)argument;

	for (int round = 0; round < 100; round++) {
		sem_wait(&turns[side]);
		for (int i = 0; i < 1000; i++)
			side ? pong() : ping();
		sem_post(&turns[!side]);
	}
	return NULL;
}

KEEP void *idle(void *unused)
{
	sem_post(&idling);
	for (;;)
		pause();
}

int main(void)
{
	pthread_t player, idler;

	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	sem_init(&idling, 0, 0);
	CHECK(!pthread_create(&idler, NULL, idle, NULL) && !sem_wait(&idling));
	CHECK(!pthread_create(&player, NULL, play, (void *)1));
	play(NULL);
	return pthread_join(player, NULL);
}
