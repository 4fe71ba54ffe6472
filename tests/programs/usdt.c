/* USDT probes, with arguments in every kind of place. Also a library that has one. */
#define _GNU_SOURCE
#define _SDT_HAS_SEMAPHORES 1

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define SEMAPHORE(name)                                 \
	volatile unsigned short test_##name##_semaphore \
		__attribute__((section(".probes"), visibility("hidden")))

SEMAPHORE(bare);
SEMAPHORE(numbers);
SEMAPHORE(places);
SEMAPHORE(many);
SEMAPHORE(guarded);
SEMAPHORE(tight);

static int counter = -7;
long table[4] = { 10, 11, 12, 13 };

LEAF(leaf)

KEEP void numbers(signed char small, unsigned short medium, int negative, long large, double real)
{
	leaf();
	STAP_PROBE5(test, numbers, small, medium, negative, large, real);
	leaf();
	WORK();
}

KEEP void places(long *array, long index, const char *text)
{
	leaf();
	STAP_PROBE5(test, places, counter, table[2], array[index], text, 42);
	counter++;
	STAP_PROBE12(test, many, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, index);
	leaf();
	WORK();
}

KEEP void guarded(int value)
{
	leaf();
	if (test_guarded_semaphore)
		STAP_PROBE1(test, guarded, value);
	leaf();
	WORK();
}

/* Its probes are where an engine would like to put its own. */
KEEP int tight(int value)
{
	STAP_PROBE1(test, tight, value);
	sink = value;
	STAP_PROBE1(test, tight, value);
	return value + 1;
}

SCENARIO(arguments)
{
	numbers(-3, 65535, -100000, 1L << 40, 2.5);
	places(table, 3, "some text");
	STAP_PROBE(test, bare);
	leaf();
	return 0;
}

SCENARIO(crowded)
{
	int sum = 0;

	for (int i = 0; i < 50; i++)
		sum += tight(i);
	printf("%d\n", sum);
	return 0;
}

KEEP void *in_thread(void *unused)
{
	guarded(2);
	return NULL;
}

/* Its argument is the library. */
SCENARIO(family)
{
	pthread_t thread;

	if (argc > 2) {
		guarded(4);
		((void (*)(int))dlsym(dlopen(argv[1], RTLD_NOW), "guarded"))(5);
		return 0;
	}
	guarded(1);
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (!fork()) {
		guarded(3);
		execl(argv[0], argv[0], argv[1], "again", NULL);
	}
	wait(NULL);
	return 0;
}

/* Says whether its probe is on, each time that it reads a byte. */
SCENARIO(bystander)
{
	for (char byte; read(0, &byte, 1) > 0;) {
		guarded(9);
		dprintf(1, "%d\n", test_guarded_semaphore);
	}
	return 0;
}

KEEP void ask(void)
{
	for (int i = 0; i < 100; i++)
		getppid();
}

SCENARIO(sleeper)
{
	for (int i = 0; i < 3; i++)
		usleep(20000);
	fork();
	ask();
	wait(NULL);
	return 0;
}

INLINE void fire(int count)
{
	for (int i = 0; i < count; i++) {
		STAP_PROBE4(test, many, i, i, i, i);
		getppid();
	}
}

/* Answers each byte: the second one after a flood of events. One more comes at the end. */
SCENARIO(flood)
{
	cpu_set_t one = { 0 };
	char byte;

	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int count = 0; read(0, &byte, 1) > 0; count = 100000) {
		fire(count);
		dprintf(1, "0\n");
	}
	fire(1);
	return 0;
}
