/* A library to link with -z initfirst, as libpthread was. Its constructor uses the environment. */
#include <stdio.h>
#include <string.h>

#include "scenario.h"

LEAF(first_inner)

KEEP __attribute__((constructor)) static void first_load(int argc, char **argv, char **variables)
{
	for (; *variables; variables++)
		CHECK(!strstr(*variables, "UKTRACE_SESSION"));
	first_inner();
	WORK();
}
