/* What to attach to, in place of running a program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* At most one of these is given. */
struct target_spec {
	uint32_t process; /* -p */
	const char *cgroup, *executable;
};

static inline bool target_spec_is_given(const struct target_spec *spec)
{
	return spec->process || spec->cgroup || spec->executable;
}
