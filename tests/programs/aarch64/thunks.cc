/* Exceptions out of library functions that were jumped to from callbacks. */
#include <csignal>

#include "scenario.h"

#ifdef LIBRARY
KEEP void fail(int value)
{
	throw value;
}

KEEP void call_back(void (*callback)(int))
{
	callback(1);
	WORK();
}
#else
PLAIN_NAME void fail(int value);
PLAIN_NAME void call_back(void (*callback)(int));

LEAF(caught)

KEEP void jumper(int value)
{
	fail(value);
}

KEEP void interrupt(void (*handler)(int))
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	WORK();
}

int main()
{
	void (*volatile ways[])(void (*)(int)) = { call_back, interrupt };

	for (auto way : ways) {
		try {
			way(jumper);
		} catch (int) {
			caught();
		}
	}
	return 0;
}
#endif
