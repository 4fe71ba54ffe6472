/* Warns when the overhead budget drops a function that an option relies on. */
#pragma once

#include "user/record/tasks/tasks.h"
#include "user/spec/storage_spec.h"

/* A zeroed one has told of none. */
struct drop_warnings {
	size_t facts; /* in the catalog at the last look; each drop adds one */
	struct table seen; /* by catalog number */
	VEC(char *) told; /* options, each with its pattern */
};

/* Warns once for each pattern that matches a dropped function. Cheap if nothing is new. */
void drop_warnings_report(struct drop_warnings *warnings, struct tasks *tasks,
			  struct storage_spec *storage);
void drop_warnings_free(struct drop_warnings *warnings);

/* The name of a dropped function that a pattern matches, or of any if there are none; or NULL. */
char *drop_warnings_find(const struct binaries *binaries, pattern_vec *patterns);
