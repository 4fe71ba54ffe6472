/*
 * Prints its process id, then obeys each line of its input and answers with a line:
 *   work N    makes N calls                  fork      runs a child that makes a call
 *   mark      makes one other call           thread    runs a thread that makes a call
 *   signals   tells how many have come
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static volatile int signals;

LEAF(step)
LEAF(mark)

KEEP void on_signal(int number)
{
	signals++;
}

KEEP void work(long steps)
{
	while (steps--)
		step();
	WORK();
}

KEEP void *in_thread(void *unused)
{
	mark();
	return NULL;
}

KEEP int obey(const char *order)
{
	pthread_t thread;
	int status = 0;

	if (!strncmp(order, "work ", 5)) {
		work(atol(order + 5));
	} else if (!strcmp(order, "mark\n")) {
		mark();
	} else if (!strcmp(order, "fork\n")) {
		if (!fork()) {
			mark();
			_exit(0);
		}
		wait(&status);
	} else if (!strcmp(order, "thread\n")) {
		return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
	} else {
		return signals;
	}
	return status;
}

int main(void)
{
	char order[64];

	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	signal(SIGHUP, on_signal);
	dprintf(1, "%d\n", getpid());
	while (fgets(order, sizeof(order), stdin))
		dprintf(1, "%d\n", obey(order));
	puts("finished");
	return 0;
}
