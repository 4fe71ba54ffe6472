/* A function that the program itself picks at load time. */
#include "scenario.h"

KEEP static int chosen(void)
{
	WORK();
	return 0;
}

KEEP int (*choose(void))(void)
{
	return chosen;
}

int dispatched(void) __attribute__((ifunc("choose")));

int main(void)
{
	CHECK(!dispatched());
	CHECK(!dispatched());
	return 0;
}
