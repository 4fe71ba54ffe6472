#include "user/record/sources/python/python_modules.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "user/base/text.h"
#include "user/record/host/proc.h"

#define FROZEN "<frozen "

static const char *next_word(const char *word, const char *end)
{
	return word < end ? word + strlen(word) + 1 : end;
}

/* The words end with NULs, and there is another at `end`. */
static struct python_main parse(const char *word, const char *end)
{
	for (word = next_word(word, end); word < end && *word == '-' && word[1];
	     word = next_word(word, end)) {
		const char *letter = word[1] == '-' ? NULL : strpbrk(word, "cmWX");

		if (!letter)
			continue;
		word = letter[1] ? letter + 1 : next_word(word, end);
		if (*letter == 'c' || *letter == 'm')
			return (struct python_main){ NULL,
						     *letter == 'm' ? text_copy(word) : NULL };
	}
	while (text_starts_with(word, "./"))
		word += strlen("./");
	return (struct python_main){ *word && *word != '-' ? text_copy(word) : NULL };
}

static void add_folder_of(struct python_functions *functions, const char *script)
{
	char *real = realpath(script, NULL);

	if (real) {
		strrchr(real, '/')[strrchr(real, '/') == real] = 0;
		python_functions_add_program(functions, real, "");
	}
	free(real);
}

struct python_main *python_modules_read_main(struct python_functions *functions, pid_t process)
{
	byte_vec words = proc_words(process, "cmdline");
	struct python_main main;
	char *path, *real;

	if (!words.count) {
		vec_free(&words);
		return NULL;
	}
	vec_append(&words, "\0", 2);
	main = parse((char *)words.items, (char *)vec_last(&words));
	vec_free(&words);
	path = main.script && *main.script == '/' ? text_copy(main.script) :
						    proc_path(process, AT_FDCWD, main.script ?: "");
	real = realpath(path, NULL);
	if (main.script)
		add_folder_of(functions, path);
	else if (real)
		python_functions_add_program(functions, real, main.module ?: "");
	free(real);
	free(path);
	return duplicate(&main, sizeof(main));
}

static bool ends_with_path(const char *file, const char *end)
{
	size_t length = strlen(file), tail = strlen(end);

	return length >= tail && !strcmp(file + length - tail, end) &&
	       (length == tail || file[length - tail - 1] == '/');
}

/* The part of a path that lies below the folder on sys.path. */
static const char *below_root(const struct python_functions *functions, const char *file)
{
	const char *rest = NULL;

	for (const char *at = file; (at = strchr(at, '/')); at++)
		if (text_starts_with(at, "/site-packages/") ||
		    text_starts_with(at, "/dist-packages/") ||
		    !fnmatch("/python3.[0-9]*", at, FNM_PATHNAME | FNM_LEADING_DIR))
			rest = strchr(at + 1, '/') ?: rest;
	vec_each(folder, &functions->folders)
		if (!rest && text_starts_with(file, *folder) && file[strlen(*folder)] == '/')
			rest = file + strlen(*folder);
	return rest ? rest + 1 : text_file_name(file);
}

static void drop_ending(char *text, const char *ending)
{
	size_t length = strlen(text);

	if (length > strlen(ending) && !strcmp(text + length - strlen(ending), ending))
		text[length - strlen(ending)] = 0;
}

char *python_modules_name(struct python_functions *functions, const struct python_main *main,
			  const char *file)
{
	char *name;

	if (text_starts_with(file, FROZEN))
		return text_copy_part(file + strlen(FROZEN), strcspn(file + strlen(FROZEN), ">"));
	if (*file == '<')
		return text_copy(main->script || main->module ? "" : "__main__");
	/* The process may have left the folder that it was started in. */
	if (main->script && ends_with_path(file, main->script)) {
		if (*file == '/')
			add_folder_of(functions, file);
		return text_copy("__main__");
	}
	name = text_copy(below_root(functions, file));
	drop_ending(name, ".py");
	drop_ending(name, "/__init__");
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	if (main->module && text_starts_with(name, main->module) &&
	    text_is_any(name + strlen(main->module), "", ".__main__")) {
		free(name);
		return text_copy("__main__");
	}
	return name;
}
