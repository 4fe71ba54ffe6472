/* One function of each shape that compilers give to code. Every build makes the same calls. */
#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>

#include "scenario.h"

LEAF(leaf)
LEAF(other)

KEEP void empty(void)
{
	__asm__ volatile("");
}

/* Optimised, it begins with the head of its loop. */
KEEP void spin(volatile int *left)
{
	do
		*left = *left - 1;
	while (*left > 0);
}

KEEP void loop(int count)
{
	while (count--)
		leaf();
}

/* The early return comes before the prologue. */
KEEP void maybe(int wanted)
{
	if (!wanted)
		return;
	leaf();
	WORK();
}

KEEP void choose(int choice)
{
	switch (choice) {
	case 0:
		leaf();
		break;
	case 1:
		other();
		WORK();
		break;
	case 2:
		sink = 7;
		break;
	case 3:
		empty();
		break;
	case 4:
		sink = 9;
		leaf();
		other();
		break;
	case 5:
		sink = sink * 3;
		break;
	}
}

KEEP void apply(void (*first)(void), void (*last)(void))
{
	first();
	last();
}

KEEP void recurse(int levels)
{
	if (levels > 1)
		recurse(levels - 1);
	WORK();
}

KEEP void grow_stack(int size)
{
	leaf();
	*(volatile char *)alloca(size) = 1;
	other();
	WORK();
}

KEEP void realign_stack(int size)
{
	_Alignas(128) volatile int aligned = 1;
	volatile int sized[size];

	sized[0] = aligned;
	leaf();
	sink = sized[0];
}

KEEP int add_all(int count, ...)
{
	va_list terms;
	int sum = 0;

	va_start(terms, count);
	while (count--)
		sum += va_arg(terms, int);
	va_end(terms);
	WORK();
	return sum;
}

KEEP int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	static void (*volatile callbacks[])(void) = { leaf, other };
	static volatile int two = 2, left = 5;
	static int pair[] = { 2, 1 };

	empty();
	spin(&left);
	loop(two);
	maybe(two - 2);
	maybe(two);
	for (int i = 0; i <= two; i++)
		choose(2 * i);
	apply(callbacks[0], callbacks[1]);
	recurse(two + 1);
	grow_stack(100 * two);
	realign_stack(two);
	CHECK(add_all(9, 1, 2, 3, 4, 5, 6, 7, 8, 9) == 45);
	qsort(pair, two, sizeof(*pair), compare);
	return pair[0] != 1;
}
