/* Ways for a program to end. */
#include <signal.h>
#include <stdlib.h>

#include "scenario.h"

LEAF(leaf)

static int *volatile nowhere;

KEEP int load(const int *place)
{
	return *place;
}

KEEP int fetch(const int *place)
{
	return load(place) + 1;
}

SCENARIO(crash_on_entry)
{
	return fetch(nowhere) + 1;
}

KEEP void store_late(int *place)
{
	leaf();
	*place = 1;
}

SCENARIO(crash_after_call)
{
	store_late(nowhere);
	return 0;
}

KEEP void store_early(int *place)
{
	*(volatile int *)place = 1;
	leaf();
	WORK();
}

SCENARIO(crash_before_call)
{
	store_early(nowhere);
	return 0;
}

KEEP void leave(int status)
{
	exit(status);
}

SCENARIO(exit_with)
{
	leaf();
	leave(atoi(argv[1]));
	return 0;
}

SCENARIO(die_by)
{
	return raise(atoi(argv[1])) + 1;
}

KEEP void *allocate(void)
{
	return malloc(1234);
}

SCENARIO(leak)
{
	for (int i = 0; i < 3; i++)
		CHECK(allocate());
	return 0;
}
