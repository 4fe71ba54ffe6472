/* Has each of argv[1] threads call a small function argv[2] times. */
#include <pthread.h>
#include <stdlib.h>

#include "timing.h"

#define MOST_THREADS 1024

static long calls;

__attribute__((noipa)) void leaf(volatile long *sum, long value)
{
	*sum += value;
}

static void *run(void *unused)
{
	volatile long sum = 0;

	for (long i = 0; i < calls; i++)
		leaf(&sum, i);
	return unused;
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? atoi(argv[1]) : 0;
	long long start = NOW_NS();
	pthread_t threads[MOST_THREADS];

	if (count < 1 || count > MOST_THREADS)
		return 2;
	calls = atol(argv[2]);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	PRINT_ELAPSED(start);
	return 0;
}
