/*
 * Each scenario prints its process id, and runs request() when it gets a line. That ends by
 * printing an empty line and sleeping until the next. Then the program prints the nanoseconds for
 * which the kernel had the request on a CPU.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

static int there[2], back[2];

LEAF(hot)

INLINE void await_line(void)
{
	char line;

	CHECK(read(0, &line, 1) == 1);
}

INLINE long cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

INLINE void keep_to_one_cpu(void)
{
	cpu_set_t cpus = { 0 };

	CPU_SET(sched_getcpu(), &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

KEEP void request(void (*prelude)(void))
{
	prelude();
	CHECK(write(1, "\n", 1) == 1);
	await_line();
	WORK();
}

INLINE int serve(void (*prelude)(void))
{
	long start;

	dprintf(1, "%d\n", getpid());
	await_line();
	start = cpu_time();
	request(prelude);
	dprintf(1, "%ld\n", cpu_time() - start);
	return getchar() != EOF;
}

KEEP void make_calls(void)
{
	for (int i = 0; i < 100000; i++)
		hot();
	WORK();
}

SCENARIO(burst)
{
	return serve(make_calls);
}

KEEP void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1;)
		CHECK(write(back[1], &byte, 1) == 1);
	return NULL;
}

KEEP void make_switches(void)
{
	char byte = 0;

	for (int i = 0; i < 40000; i++)
		CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

/* On one CPU, every round is two switches. */
SCENARIO(switching)
{
	pthread_t thread;

	keep_to_one_cpu();
	CHECK(!pipe(there) && !pipe(back) && !pthread_create(&thread, NULL, echo, NULL));
	return serve(make_switches);
}

KEEP void *rename_sleeper(void *sleeper)
{
	for (;;) {
		usleep(20000);
		pthread_setname_np((pthread_t)sleeper, "renamed");
	}
}

KEEP void start_renamer(void)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, rename_sleeper, (void *)pthread_self()));
}

SCENARIO(renamed)
{
	return serve(start_renamer);
}

/* Rust's parker, and some of glibc's locks, have -1 in the word. */
KEEP void *wake_for_ever(void *unused)
{
	static int words[] = { -1, -1, -1 };

	for (;;)
		syscall(SYS_futex, words, FUTEX_WAKE_PRIVATE, 1);
}

KEEP void start_wakers(void)
{
	pthread_t thread;

	keep_to_one_cpu();
	for (int i = 0; i < 16; i++)
		CHECK(!pthread_create(&thread, NULL, wake_for_ever, NULL));
}

SCENARIO(preempted_in_futex)
{
	return serve(start_wakers);
}
