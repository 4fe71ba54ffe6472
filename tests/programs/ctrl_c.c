/* Waits for SIGINT, and takes it in different ways. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "scenario.h"

LEAF(prepare)

KEEP void clean_up(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

KEEP void leave(int number)
{
	_exit(128 + number);
}

INLINE int await(void (*handler)(int))
{
	signal(SIGINT, handler);
	prepare();
	dprintf(STDOUT_FILENO, "waiting\n");
	return pause();
}

SCENARIO(dies)
{
	return await(SIG_DFL);
}

SCENARIO(cleans_up)
{
	return await(clean_up);
}

SCENARIO(exits)
{
	return await(leave);
}
