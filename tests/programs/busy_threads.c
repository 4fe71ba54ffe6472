/*
 * busy_threads N CALLS: N threads share that many calls of work(). Prints the nanoseconds for which
 * the kernel had them on a CPU meanwhile.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "scenario.h"

#define MOST_THREADS 1000

static pthread_barrier_t barrier;
static long calls, total;

KEEP void work(void)
{
	for (volatile int i = 0; i < 1000; i++)
		continue;
}

INLINE long cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

KEEP void *run(void *unused)
{
	long start = cpu_time();

	pthread_barrier_wait(&barrier);
	for (long i = 0; i < calls; i++)
		work();
	pthread_barrier_wait(&barrier);
	__sync_fetch_and_add(&total, cpu_time() - start);
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MOST_THREADS];
	int count = atoi(argv[1]);

	calls = atol(argv[2]) / count;
	pthread_barrier_init(&barrier, NULL, count);
	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, run, NULL));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", total);
	return 0;
}
