/* Calls that do not simply come from a call instruction and return behind it. */
#include <setjmp.h>
#include <stdlib.h>

#include "scenario.h"

LEAF(leaf)
LEAF(after)

KEEP void second_hop(void)
{
	leaf();
}

KEEP void first_hop(void)
{
	second_hop();
}

SCENARIO(tail_chain)
{
	first_hop();
	first_hop();
	after();
	return 0;
}

KEEP void hop_if(int wanted)
{
	if (wanted)
		leaf();
}

SCENARIO(conditional_tail)
{
	hop_if(argc);
	hop_if(argc - 1);
	leaf();
	return 0;
}

/* One call instruction reaches each of these, so they all have the same return address. */
SCENARIO(one_call_site)
{
	static void (*volatile const steps[])(void) = { second_hop, leaf, leaf, after, NULL };

	for (int i = 0; steps[i]; i++)
		steps[i]();
	return 0;
}

int is_odd(unsigned n);

KEEP int is_even(unsigned n)
{
	return n ? is_odd(n - 1) : 1;
}

KEEP int is_odd(unsigned n)
{
	return n ? is_even(n - 1) : 0;
}

SCENARIO(mutual_recursion)
{
	CHECK(is_even(500 * argc));
	after();
	return 0;
}

KEEP void branch_out(int levels)
{
	if (levels) {
		branch_out(levels - 1);
		branch_out(levels - 1);
	}
	WORK();
}

SCENARIO(tree_recursion)
{
	branch_out(5 + argc);
	return 0;
}

KEEP __attribute__((cold)) void complain(void)
{
	WORK();
}

KEEP void validate(int bad)
{
	if (bad) {
		complain();
		leaf();
	}
	after();
	WORK();
}

SCENARIO(cold_part)
{
	validate(argc);
	validate(argc - 1);
	return 0;
}

static jmp_buf landing;

KEEP void jump_back(void)
{
	longjmp(landing, 1);
}

KEEP void go_down(void)
{
	jump_back();
	WORK();
}

SCENARIO(long_jump)
{
	if (!setjmp(landing))
		go_down();
	after();
	return 0;
}

SCENARIO(retry_loop)
{
	static int tries;

	setjmp(landing);
	if (tries++ < 3)
		go_down();
	return 0;
}

KEEP int give_up(const void *a, const void *b)
{
	longjmp(landing, 1);
}

SCENARIO(jump_out_of_callback)
{
	int pair[] = { 2, 1 };

	if (!setjmp(landing))
		qsort(pair, 2, sizeof(*pair), give_up);
	after();
	return 0;
}
