/* What to attach to, in place of running a program. */
#pragma once

#include "user/base/vec.h"

/* At most one of the first three is given. */
struct target_spec {
	index_vec processes; /* -p */
	const char *cgroup, *executable;
	bool no_children; /* neither the present ones nor those to come */
};

static inline bool target_spec_is_given(const struct target_spec *spec)
{
	return spec->processes.count || spec->cgroup || spec->executable;
}
