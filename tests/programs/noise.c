/* For each line of its input, makes calls with a megabyte of arguments that do not compress. */
#include <stdio.h>

#include "scenario.h"

static unsigned long state = 1;

INLINE unsigned long next(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return state ^ state >> 29;
}

KEEP void noise(long a, long b, long c, long d, long e, long f)
{
	WORK();
}

int main(void)
{
	while (getchar() != EOF) {
		for (int i = 0; i < 22000; i++)
			noise(next(), next(), next(), next(), next(), next());
		dprintf(1, "done\n");
	}
	return 0;
}
