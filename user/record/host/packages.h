/* Which of a distribution's packages files belong to. No program is run to find out. */
#pragma once

#include "user/store/catalog.h"

struct packaged_file {
	const char *path; /* below the root */
	enum package_format format;
	char *package; /* the caller's to free; NULL for PACKAGE_SOME_RPM */
};

/*
 * Fills in the files' packages, from dpkg's lists and else from their ELF package notes. `root` is
 * a descriptor of the folder that their processes have for /, whose contents are untrusted.
 */
void packages_find(int root, struct packaged_file *files, size_t count);

/* The ID in os-release, to be freed; or NULL. */
char *packages_distribution(int root);
