/* Reads /proc/self/maps in small pieces, since the stack may be a signal handler's. */
#pragma once

#include "mcount-compat/runtime.h"

/* A sandboxed process cannot open them. */
struct mappings {
	long fd, at, size;
	char text[128];
};

struct mapping {
	uint64_t start, end;
	int protection;
	bool is_shared, has_file;
};

bool mappings_open(struct mappings *mappings);
bool mappings_next(struct mappings *mappings, struct mapping *mapping);
void mappings_close(struct mappings *mappings);
bool mappings_find(uint64_t address, struct mapping *mapping);

/* Returns 0 if an aligned word has the value, -EAGAIN if not, and -EFAULT if it cannot be read. */
long mappings_compare(uint64_t address, uint32_t value);
