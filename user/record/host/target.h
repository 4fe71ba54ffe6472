/* What -p, --cgroup or --exe names. */
#pragma once

#include "user/record/tasks/binaries.h"
#include "user/spec/target_spec.h"

struct target {
	enum target_kind kind;
	uint64_t id; /* of a process or a cgroup */
	char *description; /* as in "process 12 (sh)" */
	char *path; /* of the program, or of the cgroup */
	struct binary *program; /* NULL for a cgroup */
};

/* Checks the target, and plans its program. It needs freeing even after a failure. */
int target_open(struct target *target, const struct target_spec *spec, struct binaries *binaries);
/* A server's workers are often its children, which -p leaves out. Call it before any new one can be
 * traced. */
void target_mention_children(const struct target *target);

void target_free(struct target *target);
