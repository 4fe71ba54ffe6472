/* Prints its process id, and waits for its input to end below 256 KiB of frames. */
#include <stdio.h>
#include <unistd.h>

#include "scenario.h"

KEEP int descend(int levels)
{
	volatile char room[4096] = { 0 };

	if (levels)
		return descend(levels - 1) + room[0];
	dprintf(1, "%d\n", getpid());
	return getchar() != EOF;
}

int main(void)
{
	return descend(64) != 0;
}
