/* What -p, --cgroup or --exe names. */
#pragma once

#include "bpf/abi.h"
#include "user/record/host/process_set.h"
#include "user/symbols/module.h"

struct target {
	enum target_kind kind;
	uint64_t id; /* of a cgroup */
	char *description; /* as in "process 12 (sh)"; for -p, only once they have been found */
	char *path; /* of the first program, or of the cgroup */
	struct process_set processes; /* for -p */
};

/*
 * Finds it, and opens its first program; a cgroup leaves *fd alone. With `needs_probes`, a process
 * that cannot have any is left out. Free it even after a failure.
 */
int target_open(struct target *target, const struct target_spec *spec, bool needs_probes, int *fd);

/* Fails if --exe names a file that must not be probed system-wide. */
int target_check_program(const struct target *target, const struct module *program);

/*
 * Whether -p names a program, whose processes and the others are at most so many, and all but idle.
 * It takes a moment to find that out.
 */
bool target_is_idle(const struct target *target, const struct stat *program, size_t most);

void target_free(struct target *target);
