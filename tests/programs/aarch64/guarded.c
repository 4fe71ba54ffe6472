/* With -DLIBRARY, code that BTI guards. Otherwise a program that checks that it still does. */
#include <setjmp.h>
#include <signal.h>

#include "scenario.h"

#ifdef LIBRARY
LEAF(inner)

KEEP void relay(void (*callback)(void))
{
	callback();
	inner();
	WORK();
}
#else
void inner(void), relay(void (*callback)(void));

static sigjmp_buf escape;

static void on_illegal(int signal)
{
	siglongjmp(escape, 1);
}

int main(void)
{
	relay(inner);
	signal(SIGILL, on_illegal);
	if (sigsetjmp(escape, 1))
		return 0;
	((void (*)(void))((char *)inner + 4))(); /* past its landing mark */
	return 1;
}
#endif
