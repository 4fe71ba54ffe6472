/* Functions with instructions that cannot be probed or moved as they are. */
#include "assembly.h"

KEEP long target(long value)
{
	return value + 100;
}

LEAF(after)

long if_zero(long), if_bit(long), if_less(long), count_down(long), own_address(void);
long add_exclusive(long *place, long amount), from_pool(long (*next)(long));
long signed_return(long), link_as_scratch(long), signed_call(long (*next)(long));

FUNCTION(if_zero, "cbz w0, target; ret");
FUNCTION(if_bit, "tbnz x0, #40, target; ret");
FUNCTION(if_less, "cmp x0, #3; b.lt target; ret");

SCENARIO(conditional_tail_calls)
{
	CHECK(if_zero(1L << 32) == (1L << 32) + 100 && if_zero(1) == 1);
	CHECK(if_bit(1L << 40) == (1L << 40) + 100 && if_bit(1 << 8) == 1 << 8);
	CHECK(if_less(-1) == 99 && if_less(3) == 3);
	return 0;
}

/* A trap between the two accesses would make it spin for ever. */
FUNCTION(add_exclusive, "1: ldxr x2, [x0]; add x2, x2, x1; stxr w3, x2, [x0]; cbnz w3, 1b\n"
			"mov x0, x2; ret");
FUNCTION(count_down, "1: sub x0, x0, #1; tbz x0, #63, 1b; ret");
FUNCTION(own_address, "adr x0, .; ret");
FUNCTION(link_as_scratch, "str x30, [sp, #-16]!; mov x30, x0; add x0, x30, #1; bl target\n"
			  "ldr x30, [sp], #16; ret");

/* The number looks like a call, followed by an instruction that could be probed. */
FUNCTION(from_pool, "mov x1, x0; ldr x0, 1f; br x1; .p2align 3; 1: .quad 0x1000000094000010");

SCENARIO(awkward_functions)
{
	long sum = 1;

	CHECK(add_exclusive(&sum, 2) == 3);
	CHECK(count_down(5) == -1);
	CHECK(own_address() == (long)own_address);
	CHECK(link_as_scratch(1) == 102);
	CHECK(from_pool(target) == 0x1000000094000010 + 100);
	after();
	return 0;
}

FUNCTION(signed_return, "paciasp; stp x29, x30, [sp, #-16]!; bl target; ldp x29, x30, [sp], #16\n"
			"retaa");
FUNCTION(signed_call, "pacibsp; stp x29, x30, [sp, #-16]!; paciza x0; mov x1, x0; mov x0, #1\n"
		      "blraaz x1; ldp x29, x30, [sp], #16; retab");

KEEP int processor_signs(void)
{
	register unsigned long link asm("x30") = 1UL << 54;

	asm("hint #7" : "+r"(link)); /* xpaclri */
	return !link;
}

SCENARIO(authenticating_branches)
{
	CHECK(processor_signs());
	CHECK(signed_return(1) == 101 && signed_call(target) == 101);
	after();
	return 0;
}
