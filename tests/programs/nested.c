/* A few nested calls and one library call. */
#include <unistd.h>

#include "scenario.h"

LEAF(leaf)
LEAF(never_called)

KEEP void c(void)
{
	leaf();
	WORK();
}

KEEP void b(void)
{
	c();
	WORK();
}

KEEP void a(void)
{
	b();
	leaf();
	WORK();
}

int main(void)
{
	a();
	return getpid() < 0;
}
