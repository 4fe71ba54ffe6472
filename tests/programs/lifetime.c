/* Functions that run before and after main(). With an argument it ends by calling exit(). */
#include <stdlib.h>

#include "scenario.h"

LEAF(leaf)

KEEP __attribute__((constructor)) void construct(void)
{
	leaf();
}

KEEP __attribute__((destructor)) void destruct(void)
{
	leaf();
	WORK();
}

LEAF(farewell)

int main(int argc, char **argv)
{
	atexit(farewell);
	if (argc > 1)
		exit(0);
	return 0;
}
