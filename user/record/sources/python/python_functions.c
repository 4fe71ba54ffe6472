#include "user/record/sources/python/python_functions.h"

#include <unistd.h>

#include "user/base/text.h"

/* `compared` has a bit for each. */
#define MOST_COMPARED 31

#define BUILTIN_MODULE "[builtins]"

/* Each new function is compared with them all. Past this, only a main module counts as own code. */
#define MOST_PROGRAMS 1024

static void add_once(python_names *names, char *name)
{
	bool is_wanted = names->count < MOST_PROGRAMS;

	vec_each(known, names)
		is_wanted = is_wanted && strcmp(*known, name) != 0;
	if (is_wanted)
		vec_push(names, name);
	else
		free(name);
}

void python_functions_add_program(struct python_functions *functions, const char *folder,
				  const char *module)
{
	/* With -c it is empty. That is also how multiprocessing starts its workers. */
	char *path = *folder		       ? text_copy(folder) :
		     !functions->folders.count ? getcwd(NULL, 0) :
						 NULL;

	if (path)
		add_once(&functions->folders, path);
	if (*module)
		add_once(&functions->packages, text_copy_part(module, strcspn(module, ".")));
}

/* Whether `text` is `start`, or goes on from there behind a separator. */
static bool lies_in(const char *text, const char *start, char separator)
{
	size_t length = strlen(start);

	return !strncmp(text, start, length) &&
	       (!text[length] || text[length] == separator || start[length - 1] == separator);
}

/* An interpreter or a virtual environment may lie in the program's folder. */
static bool is_installed(const char *path)
{
	return strstr(path, "site-packages/") || strstr(path, "dist-packages/") ||
	       strstr(path, "lib/python3") || strstr(path, "lib64/python3");
}

static bool is_main(const char *module)
{
	return !strcmp(module, "__main__") || !strcmp(module, "__mp_main__");
}

static bool is_own(const struct python_functions *functions, const char *module, const char *file)
{
	if (!*file)
		return false;
	vec_each(package, &functions->packages)
		if (**package && lies_in(module, *package, '.'))
			return true;
	vec_each(folder, &functions->folders)
		if (lies_in(file, *folder, '/') && !is_installed(file + strlen(*folder)))
			return true;
	return is_main(module);
}

static char *name_of(const char *module, const char *name, const char *file)
{
	static const char frozen[] = "_frozen_importlib";

	/* It gets its usual name only once importlib has been imported. */
	if (text_starts_with(module, frozen))
		return text_format("importlib._bootstrap%s.%s", module + strlen(frozen), name);
	if (!*module || (*file && is_main(module) && strcmp(name, "<module>") != 0))
		return text_copy(name);
	return text_format("%s.%s", module, name);
}

static struct python_request request_of(const struct selection *selection,
					struct argument_spec *spec, const struct subject *subject)
{
	struct python_request request = { 0 };

	argument_spec_apply(spec, subject, &(argument_vec){ 0 }, &request.items);
	request.all = !request.items.count && selection->auto_arguments;
	for (size_t i = 0; i < spec->patterns.count; i++)
		request.all |= !spec->items.items[i].count &&
			       pattern_matches(&spec->patterns.items[i], subject);
	return request;
}

static uint32_t compared_of(struct filter_spec *filter, const struct subject *subject)
{
	pattern_vec *lists[] = { &filter->only, &filter->never, &filter->triggered };
	uint32_t set = 0;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_each(pattern, lists[i])
			if (pattern->condition.index && pattern->condition.index <= MOST_COMPARED &&
			    pattern_matches(pattern, subject))
				set |= 1U << pattern->condition.index;
	return set;
}

static const char *module_of(const struct python_function *function)
{
	return function->is_builtin ? BUILTIN_MODULE : function->file;
}

static void apply_options(struct selection *selection, struct python_function *function)
{
	const struct subject subject = { function->name, function->name,
					 text_file_name(module_of(function)), !function->is_own };

	function->is_selected = true;
	vec_each(pattern, &selection->functions)
		if (pattern_matches(pattern, &subject))
			function->is_selected = !pattern->negative;
	function->arguments = request_of(selection, &selection->arguments, &subject);
	function->result = request_of(selection, &selection->results, &subject);
	function->compared = compared_of(selection->filter, &subject);
}

struct python_function *python_functions_define(struct python_functions *functions, uint32_t line,
						uint32_t size, const char *module, const char *name,
						const char *file)
{
	char *key = text_format("%s\n%s\n%s\n%u", module, name, file, line);
	uint32_t index = text_set_add(&functions->keys, key, functions->all.count);
	struct python_function *function;

	if (index < functions->all.count) {
		free(key);
		return functions->all.items[index];
	}
	function = allocate(struct python_function);
	*function = (struct python_function){ functions,
					      text_make_printable(name_of(module, name, file)),
					      text_make_printable(text_copy(file)),
					      key,
					      line,
					      size,
					      NO_FUNCTION,
					      is_own(functions, module, file),
					      .is_builtin = !*file };
	apply_options(functions->binaries->selection, function);
	vec_push(&functions->all, function);
	return function;
}

uint32_t python_function_number(struct python_function *function)
{
	struct catalog *catalog = function->functions->binaries->catalog;
	struct catalog_function *added;

	if (function->number != NO_FUNCTION)
		return function->number;
	added = catalog_add_function_to(catalog, module_of(function), function->name);
	added->size = function->size;
	added->library_call = !function->is_own;
	function->number = catalog->functions.count - 1;
	if (!function->is_builtin)
		vec_push(&catalog->details,
			 { function->number, DETAIL_SOURCE,
			   catalog_add_text(catalog, function->file), function->line });
	return function->number;
}

void python_functions_free(struct python_functions *functions)
{
	vec_each(item, &functions->all) {
		struct python_function *function = *item;

		vec_free(&function->arguments.items);
		vec_free(&function->result.items);
		free(function->name);
		free(function->file);
		free(function->key);
		free(function);
	}
	vec_each(folder, &functions->folders)
		free(*folder);
	vec_each(package, &functions->packages)
		free(*package);
	vec_free(&functions->all);
	vec_free(&functions->folders);
	vec_free(&functions->packages);
	text_set_free(&functions->keys);
}
