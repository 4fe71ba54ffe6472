/* What -p, --cgroup or --exe names. */
#pragma once

#include "bpf/abi.h"
#include "user/spec/target_spec.h"
#include "user/symbols/module.h"

struct target {
	enum target_kind kind;
	uint64_t id; /* of a process or a cgroup */
	char *description; /* as in "process 12 (sh)" */
	char *path; /* of the program, or of the cgroup */
};

/* Finds it, and opens its program; a cgroup leaves *fd alone. Free it even after a failure. */
int target_open(struct target *target, const struct target_spec *spec, int *fd);

/* Fails if --exe names a file that must not be probed system-wide. */
int target_check_program(const struct target *target, const struct module *program);

/* Before tracing: warns that -p leaves out existing children, such as a server's workers. */
void target_warn_of_children(const struct target *target);
void target_free(struct target *target);
