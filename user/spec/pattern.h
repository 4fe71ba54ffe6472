/*
 * Function patterns: NAME or NAME@MODULE. A NAME with any of .?*+^$|()[]{} is also tried as an
 * unanchored regular expression, or as a glob. MODULE is the start of a file name, `plt` for
 * library calls, or `kernel`. Without that, a frame in the kernel is matched only by its exact
 * name.
 */
#pragma once

#include <stdbool.h>

#include "user/base/vec.h"
#include "user/spec/condition.h"
#include "user/spec/regex.h"

enum matching {
	MATCH_REGEX,
	MATCH_GLOB,
};

extern const char *const matching_names[];

struct pattern {
	char *text; /* as the user wrote it */
	char *name, *module;
	struct regex *regex; /* or NULL */
	struct condition condition; /* left to those who see arguments */
	bool is_glob;
	bool in_kernel; /* its module is `kernel` */
	bool negative; /* in a list where later patterns override earlier ones */
	bool matched; /* whether it has ever matched */
};

typedef VEC(struct pattern) pattern_vec;

/* What a pattern is matched against. */
struct subject {
	const char *name; /* as shown */
	const char *symbol; /* as in the file */
	const char *module;
	bool library_call;
	bool in_kernel;
	const char *aliases; /* its other symbols, with a space between them; or NULL */
	char *(*demangle)(const char *symbol); /* for those */
};

/* Appends a pattern, or describes what is wrong with it. */
int patterns_add(pattern_vec *patterns, const char *text, bool negative);
int patterns_add_as(pattern_vec *patterns, const char *text, bool negative, enum matching matching);

/* Whether a pattern's text ends in @kernel. */
bool pattern_is_for_kernel(const char *text);
void patterns_free(pattern_vec *patterns);

/* Whether a text is one of the subject's names or symbols. */
bool subject_is_named(const struct subject *subject, const char *name);

bool pattern_matches(struct pattern *pattern, const struct subject *subject);
bool patterns_match(pattern_vec *patterns, const struct subject *subject);

/* Whether a pattern is a source file's name, the end of its path, or a folder in that. */
bool pattern_matches_path(struct pattern *pattern, const char *path);
bool pattern_names_module(const struct pattern *pattern, const char *module);
