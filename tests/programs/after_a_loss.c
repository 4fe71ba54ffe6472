/*
 * Makes as many calls as a first line of input says, and after a second line some with a large
 * frame. With an argument, it has run a fiber before.
 */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "scenario.h"

static ucontext_t home, fiber;

/* The kernel emulates the probed instruction, which makes the flood ten times quicker. */
KEEP void step(void)
{
	__asm__ volatile("jmp 1f\n nop\n1:");
}

LEAF(leaf)

KEEP void large(void)
{
	volatile char buffer[20000];

	buffer[0] = 1;
	leaf();
	buffer[1] = buffer[0];
}

KEEP void afterwards(void)
{
	large();
	leaf();
	WORK();
}

KEEP void run_fiber(void)
{
	static char stack[1 << 16];

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
	fiber.uc_link = &home;
	makecontext(&fiber, step, 0);
	swapcontext(&home, &fiber);
}

KEEP long ask(void)
{
	char line[32];

	puts("ready");
	fflush(stdout);
	return fgets(line, sizeof(line), stdin) ? strtol(line, NULL, 10) : 0;
}

KEEP void flood(void)
{
	for (long count = ask(); count > 0; count--)
		step();
	ask();
	WORK();
}

int main(int argc, char **argv)
{
	if (argc > 1 && argv[1])
		run_fiber();
	flood();
	afterwards();
	afterwards();
	step(); /* shows the return of that, also if the frame of main was lost */
	return 0;
}
