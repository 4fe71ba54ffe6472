/*
 * Each prints its process id, waits for a line, and does what makes the mcount runtime ask the
 * recorder. Then it prints "done". The argument is the path of library.c.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "scenario.h"

LEAF(step)

INLINE void await_order(void)
{
	char line[16];

	dprintf(1, "%d\n", getpid());
	CHECK(fgets(line, sizeof(line), stdin));
}

SCENARIO(loads_library)
{
	await_order();
	CHECK(dlopen(argv[1], RTLD_NOW));
	return puts("done") < 0;
}

SCENARIO(runs_program)
{
	await_order();
	return execl("/bin/echo", "echo", "done", NULL);
}

SCENARIO(makes_call)
{
	await_order();
	step();
	return puts("done") < 0;
}
