/* Things for -W, read= and --signal to notice. */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "scenario.h"

#define PAGES 1000

LEAF(before)
LEAF(during)
LEAF(after)

volatile short level = -1;

KEEP void set_level(int value)
{
	level = value;
}

SCENARIO(change_level)
{
	set_level(5);
	set_level(5);
	set_level(-7);
	WORK();
	return 0;
}

KEEP void touch_pages(void)
{
	volatile char *memory = mmap(NULL, PAGES * 4096L, PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	for (long i = 0; i < PAGES; i++)
		memory[i * 4096] = 1;
}

SCENARIO(use_memory)
{
	touch_pages();
	WORK();
	return 0;
}

/* Prints the CPUs that it visits. */
SCENARIO(move_around)
{
	cpu_set_t allowed, one;

	CHECK(!sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		CHECK(!sched_setaffinity(0, sizeof(one), &one));
		during();
		printf("%d\n", cpu);
	}
	return 0;
}

SCENARIO(signal_twice)
{
	before();
	raise(SIGUSR1);
	during();
	raise(SIGUSR2);
	after();
	return puts("done") < 0;
}
