#include "user/spec/pattern.h"

#include <errno.h>
#include <fnmatch.h>
#include <strings.h>

#include "user/base/error.h"
#include "user/base/text.h"

const char *const matching_names[] = { "regex", "glob", NULL };

static void pattern_free(struct pattern *pattern)
{
	regex_free(pattern->regex);
	free(pattern->text);
	free(pattern->name);
	free(pattern->module);
}

/* `operator[]` and `K::operator()` are names, though full of special characters. */
static bool is_operator(const char *name)
{
	const char *word = strstr(name, "operator");

	if (!word || strcspn(name, ".?*+^$|()[]{}") < (size_t)(word - name))
		return false;
	word += strlen("operator");
	return *word == ' ' || !strcmp(word, "(cast)") || !word[strspn(word, "*+^|()[]-<>=")];
}

/* So are Rust's `main::{{closure}}` and `main::{closure#0}`. No expression has such braces. */
static bool is_closure(const char *name)
{
	return (strstr(name, "{{") || strstr(name, "::{")) && !strpbrk(name, "?*^$|\\");
}

static int compile(struct pattern *pattern, enum matching matching)
{
	if (!strpbrk(pattern->name, ".?*+^$|()[]{}") || is_operator(pattern->name) ||
	    is_closure(pattern->name))
		return 0;
	pattern->is_glob = matching == MATCH_GLOB;
	if (pattern->is_glob || !regex_compile(pattern->name, &pattern->regex))
		return 0;
	return fail(EINVAL,
		    "bad pattern '%.200s': %s; give a function name or a regular expression",
		    pattern->text, failure());
}

bool pattern_is_for_kernel(const char *text)
{
	return !strcasecmp(strchrnul(text, '@'), "@kernel");
}

int patterns_add(pattern_vec *patterns, const char *text, bool negative)
{
	return patterns_add_as(patterns, text, negative, MATCH_REGEX);
}

int patterns_add_as(pattern_vec *patterns, const char *text, bool negative, enum matching matching)
{
	const char *at = strchrnul(text, '@');
	struct pattern pattern = {
		.text = text_copy(text),
		.name = text_copy_part(text, at - text),
		.module = *at ? text_copy(at + 1) : NULL,
		.in_kernel = pattern_is_for_kernel(text),
		.negative = negative,
	};
	int status;

	if (!*pattern.name ||
	    (pattern.module && (!*pattern.module || strpbrk(pattern.module, "@,="))))
		status = fail(EINVAL, "bad pattern '%s': write FUNCTION or FUNCTION@MODULE", text);
	else
		status = compile(&pattern, matching);
	if (status)
		pattern_free(&pattern);
	else
		vec_push(patterns, pattern);
	return status;
}

void patterns_free(pattern_vec *patterns)
{
	vec_each(pattern, patterns)
		pattern_free(pattern);
	vec_free(patterns);
}

bool pattern_names_module(const struct pattern *pattern, const char *module)
{
	return pattern->module && text_starts_with(module, text_file_name(pattern->module));
}

static bool name_matches(const struct pattern *pattern, const struct subject *subject)
{
	if (!strcmp(pattern->name, subject->name) || !strcmp(pattern->name, subject->symbol))
		return true;
	if (subject->in_kernel && !pattern->in_kernel)
		return false;
	if (pattern->is_glob)
		return !fnmatch(pattern->name, subject->name, 0);
	return pattern->regex &&
	       (!strcmp(pattern->name, ".") || regex_matches(pattern->regex, subject->name));
}

static bool any_name_matches(const struct pattern *pattern, const struct subject *subject)
{
	if (name_matches(pattern, subject))
		return true;
	text_each_word(alias, length, subject->aliases) {
		char *symbol = text_copy_part(alias, length), *name = subject->demangle(symbol);
		bool matches = name_matches(pattern, &(struct subject){ name, symbol });

		free(name);
		free(symbol);
		if (matches)
			return true;
	}
	return false;
}

bool subject_is_named(const struct subject *subject, const char *name)
{
	return any_name_matches(&(struct pattern){ .name = (char *)name }, subject);
}

static bool module_matches(const struct pattern *pattern, const struct subject *subject)
{
	if (pattern->in_kernel)
		return subject->in_kernel;
	return !pattern->module || pattern_names_module(pattern, subject->module) ||
	       (subject->library_call && !strcasecmp(pattern->module, "plt"));
}

bool pattern_matches(struct pattern *pattern, const struct subject *subject)
{
	if (!module_matches(pattern, subject) || !any_name_matches(pattern, subject))
		return false;
	pattern->matched = true;
	return true;
}

/* Whether `name` is in `path` between slashes or ends. */
static bool is_part_of_path(const char *name, const char *path)
{
	size_t length = strlen(name);

	length -= length > 1 && name[length - 1] == '/';
	for (const char *at = path; *at; at += strcspn(at, "/"), at += *at == '/')
		if (!strncmp(at, name, length) && (!at[length] || at[length] == '/'))
			return true;
	return false;
}

bool pattern_matches_path(struct pattern *pattern, const char *path)
{
	const struct subject file = { path, path };
	bool matches = is_part_of_path(pattern->name, path) || name_matches(pattern, &file) ||
		       (pattern->is_glob && !fnmatch(pattern->name, text_file_name(path), 0));

	pattern->matched |= matches;
	return matches;
}

bool patterns_match(pattern_vec *patterns, const struct subject *subject)
{
	bool any = false;

	vec_each(pattern, patterns)
		any |= pattern_matches(pattern, subject);
	return any;
}
