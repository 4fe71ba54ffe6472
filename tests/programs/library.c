/* A shared library. It has a constructor and a destructor, and calls back. */
#include <unistd.h>

#include "scenario.h"

KEEP static void library_inner(void)
{
	WORK();
}

KEEP __attribute__((constructor)) static void library_load(void)
{
	library_inner();
	WORK();
}

KEEP __attribute__((destructor)) static void library_unload(void)
{
	WORK();
}

KEEP void library_serve(void (*callback)(void))
{
	library_inner();
	sink = getppid();
	callback();
	WORK();
}
