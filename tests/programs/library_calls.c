/* Calls into the C library. strlen() and memcpy() are IFUNCs there. */
#include <string.h>
#include <unistd.h>

#include "scenario.h"

static const char *volatile text = "text";

KEEP size_t measure(void)
{
	return strlen(text);
}

int main(int argc, char **argv)
{
	static char copy[8];

	for (int i = 0; i <= argc; i++)
		CHECK(getpid() > 0);
	memcpy(copy, text, measure() + 1);
	return copy[0] != 't';
}
