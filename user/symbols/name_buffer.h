/* Collects a demangled name, with a limit: back-references let a short symbol spell terabytes. */
#pragma once

#include <setjmp.h>

/* Distributions keep libiberty's header in different places. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "user/base/vec.h"

struct name_buffer {
	VEC(char) text;
	jmp_buf way_out;
};

/* A callback for libiberty. Does not return once the name is too long. */
void name_buffer_put(const char *text, size_t length, void *buffer);

/* What `write` puts, to be freed; NULL if it fails or puts too much. It must hold no memory. */
char *name_buffer_fill(bool (*write)(struct name_buffer *buffer, const void *source),
		       const void *source);
