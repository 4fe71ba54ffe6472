/* A fiber that gives way once. With an argument, its stack lies above that of its resumer. */
#include <ucontext.h>

#include "scenario.h"

static ucontext_t boss, worker;

LEAF(first_half)
LEAF(second_half)
LEAF(between)

KEEP void give_way(void)
{
	CHECK(!swapcontext(&worker, &boss));
}

KEEP void fiber(void)
{
	first_half();
	give_way();
	second_half();
	WORK();
}

KEEP void resume(void)
{
	CHECK(!swapcontext(&boss, &worker));
}

int main(int argc, char **argv)
{
	static char below[1 << 16];
	char above[sizeof(below)];

	getcontext(&worker);
	worker.uc_stack = (stack_t){ .ss_sp = argc > 1 ? above : below, .ss_size = sizeof(below) };
	worker.uc_link = &boss;
	makecontext(&worker, fiber, 0);
	resume();
	between();
	resume();
	return 0;
}
