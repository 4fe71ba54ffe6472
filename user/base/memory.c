#include "user/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("uktrace: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *allocate_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ?: 1, size ?: 1));
}

void *reallocate(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ?: 1, size ?: 1));
}

void *duplicate(const void *data, size_t size)
{
	void *copy = reallocate(NULL, 1, size);

	return size ? memcpy(copy, data, size) : copy;
}
