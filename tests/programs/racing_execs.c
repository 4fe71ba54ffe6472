/* All threads call exec at once, and the winner's program does the same again. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS 16

static pthread_barrier_t start;

__attribute__((noipa)) void program_begins(void)
{
}

static void *replace(void *arguments)
{
	pthread_barrier_wait(&start);
	execv("/proc/self/exe", arguments);
	abort();
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 0;
	char left[16], *arguments[] = { argv[0], left, NULL };
	pthread_t thread;

	program_begins();
	if (!rounds)
		return puts("ok") < 0;
	snprintf(left, sizeof(left), "%d", rounds - 1);
	pthread_barrier_init(&start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, replace, arguments);
	for (;;)
		pause();
}
