/* Calls into the C library. strlen() and memcpy() are IFUNCs there. */
#include <string.h>
#include <unistd.h>

#include "scenario.h"

static const char *volatile text = "text";

KEEP size_t measure(void)
{
	return strlen(text);
}

SCENARIO(assorted)
{
	static char copy[8];

	for (int i = 0; i <= argc; i++)
		CHECK(getpid() > 0);
	memcpy(copy, text, measure() + 1);
	return copy[0] != 't';
}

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

SCENARIO(own_ifunc)
{
	CHECK(!dispatched());
	CHECK(!dispatched());
	return 0;
}
