/* The processes that -p names, and their descendants that run the same program. */
#pragma once

#include <sys/stat.h>

#include "user/spec/target_spec.h"

struct named_process {
	uint32_t id;
	char *path; /* of its program */
	int fd; /* likewise, or -1 if an earlier one has the same */
	struct stat program;
};

struct process_set {
	VEC(struct named_process) named;
	bool no_children;
};

/*
 * Leaves out each process that cannot be traced, with a notice; for the last of all, it fails
 * instead. Free the set even then.
 */
int process_set_open(struct process_set *set, const struct target_spec *spec, bool needs_probes);

/* The named processes, and then the descendants that exist now. Any of them may have ended. */
index_vec process_set_list(const struct process_set *set);

/* Words for those that are traced, such as "5 processes: 12 (nginx) and 4 more". To be freed. */
char *process_set_describe(const struct process_set *set, const index_vec *traced);

/* Fails, saying that none of them is left. */
int process_set_fail_as_ended(const struct process_set *set);
void process_set_free(struct process_set *set);
