/* Prints the stack in three ways, from many places, as offsets that are the same in every run. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#include "scenario.h"

KEEP void print_address(void *address)
{
	Dl_info place;

	if (dladdr(address, &place))
		printf(" %s+%tx", place.dli_fname, (char *)address - (char *)place.dli_fbase);
	else
		printf(" %p", address);
}

KEEP _Unwind_Reason_Code print_frame(struct _Unwind_Context *context, void *unused)
{
	print_address((void *)_Unwind_GetIP(context));
	return _URC_NO_REASON;
}

KEEP void walk(void)
{
	void *frames[64];

	print_address(__builtin_return_address(0));
	for (int i = 0, count = backtrace(frames, 64); i < count; i++)
		print_address(frames[i]);
	printf(" ended by %d\n", _Unwind_Backtrace(print_frame, NULL));
}

KEEP void by_tail_call(void)
{
	walk();
}

KEEP void by_tail_call_to_library(void)
{
	_Unwind_Backtrace(print_frame, NULL);
}

KEEP int compare(const void *a, const void *b)
{
	walk();
	return 0;
}

KEEP void by_callback(void)
{
	static int pair[2];

	qsort(pair, 2, sizeof(*pair), compare);
}

KEEP void on_signal(int number)
{
	walk();
}

KEEP void *everywhere(void *unused)
{
	walk();
	by_tail_call();
	by_tail_call_to_library();
	by_callback();
	raise(SIGUSR1);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	signal(SIGUSR1, on_signal);
	everywhere(NULL);
	return pthread_create(&thread, NULL, everywhere, NULL) || pthread_join(thread, NULL);
}
