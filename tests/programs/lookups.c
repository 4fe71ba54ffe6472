/*
 * dlsym() and dlopen() answer according to their caller. Built with -DLIBRARY, this is a library
 * that wraps getppid() and has a search path of its own; the program wraps getppid() again.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "scenario.h"

#define NEXT_GETPPID() ((pid_t(*)(void))dlsym(RTLD_NEXT, "getppid"))()

void *library_open(const char *name);
void *library_ask(void *(*opener)(const char *), const char *name);

#ifdef LIBRARY
KEEP pid_t getppid(void)
{
	puts("library");
	return NEXT_GETPPID();
}

KEEP void *library_open(const char *name)
{
	void *volatile library = dlopen(name, RTLD_NOW);

	return library;
}

KEEP void *library_ask(void *(*opener)(const char *), const char *name)
{
	void *volatile library = opener(name);

	return library;
}
#else
KEEP pid_t getppid(void)
{
	puts("program");
	return NEXT_GETPPID();
}

SCENARIO(next_symbol)
{
	return getppid() <= 0;
}

SCENARIO(search_paths)
{
	CHECK(!dlopen(argv[1], RTLD_NOW));
	return !library_open(argv[1]);
}

/* After a tail call, the caller of dlopen() is the library. */
KEEP void *opener(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

SCENARIO(search_after_tail_call)
{
	return !library_ask(opener, argv[1]);
}
#endif
