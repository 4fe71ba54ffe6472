/* The compiler's own long jump, which arrives at code that no instruction leads to. */
#include <unistd.h>

#include "scenario.h"

static void *buffer[5];

KEEP void jumper(void)
{
	if (!sink)
		__builtin_longjmp(buffer, 1);
}

KEEP void catcher(void)
{
	if (__builtin_setjmp(buffer))
		getpid();
	else
		jumper();
	WORK();
}

int main(void)
{
	catcher();
	WORK();
	return 0;
}
