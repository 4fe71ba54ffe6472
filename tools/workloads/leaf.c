/*
 * Calls one tiny function argv[1] times. With -DFLOOR each call also does the least that a tracer
 * can: it reads the cycle counter twice, and stores both readings.
 * With a second argument it first waits for the end of its input.
 * Build: gcc -O2 -pg leaf.c
 */
#include <stdlib.h>

#include "timing.h"

#ifdef FLOOR
static volatile unsigned long long readings[1024];
#define STAMP(place) (readings[(unsigned)(place) % 1024] = __builtin_ia32_rdtsc())
#else
#define STAMP(place) ((void)0)
#endif

static volatile int sink;

__attribute__((noipa)) void leaf(int value)
{
	STAMP(2U * value);
	sink += value;
	STAMP(2U * value + 1);
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? atol(argv[1]) : 1000;
	long long start;

	if (argc > 2)
		getchar();
	start = NOW_NS();
	for (long i = 0; i < calls; i++)
		leaf(i);
	PRINT_ELAPSED(start);
	return 0;
}
