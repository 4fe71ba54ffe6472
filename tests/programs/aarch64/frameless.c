/* At -Oz, clang moves what these have in common to a function that they call without a frame. */
#include "scenario.h"

static volatile unsigned cells[8];

#define COMMON() (cells[0] = 11, cells[1] = 22, cells[2] = 33, cells[3] = 44, cells[4] = 55)

LEAF(inner)

KEEP void plain(unsigned value)
{
	COMMON();
	cells[5] = value + 1;
}

KEEP void jumps_on(unsigned value)
{
	COMMON();
	if (value)
		inner();
}

KEEP void frames_later(unsigned value)
{
	COMMON();
	if (!value)
		return;
	inner();
	WORK();
}

int main(void)
{
	plain(1);
	jumps_on(1);
	jumps_on(0);
	frames_later(1);
	frames_later(0);
	WORK();
	return 0;
}
