#include "user/record/host/loader.h"

#include <sys/stat.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/text.h"
#include "user/symbols/module.h"
#include "user/symbols/module_open.h"

bool loader_command_is(const char *path)
{
	struct module *module;
	struct stat file;
	bool is;
	int fd = stat(path, &file) || file.st_size > LARGEST_LOADER ? -1 : file_open_regular(path);

	if (fd < 0 || module_open(fd, "", &module))
		return false;
	is = module_is_loader(module);
	module_close(module);
	return is;
}

const char *loader_command_program(char *const *arguments)
{
	static const char *const with_value[] = {
		"--library-path", "--inhibit-rpath",  "--audit", "--preload",
		"--argv0",	  "--glibc-hwcaps-*", NULL
	};

	for (; *arguments && text_starts_with(*arguments, "--"); arguments++) {
		if (!strcmp(*arguments, "--"))
			return arguments[1];
		if (text_in_list(*arguments, with_value) && arguments[1])
			arguments++;
		else if (strcmp(*arguments, "--inhibit-cache") != 0)
			return NULL;
	}
	return *arguments;
}

/* To be freed, or NULL. */
static char *program_of(pid_t task)
{
	char *path = text_format("/proc/%d/cmdline", task), *program = NULL;
	int fd = file_open_regular(path);
	VEC(char *) words = { 0 };
	byte_vec text = { 0 };

	if (fd >= 0 && !file_read_rest(fd, &text)) {
		vec_push(&text, 0);
		for (size_t at = 0; at + 1 < text.count; at += strlen((char *)text.items + at) + 1)
			vec_push(&words, (char *)text.items + at);
		vec_push(&words, NULL);
	}
	if (words.count > 1 && loader_command_program(words.items + 1))
		program = text_copy(loader_command_program(words.items + 1));
	if (fd >= 0)
		close(fd);
	vec_free(&words);
	vec_free(&text);
	free(path);
	return program;
}

/* The name alone must do if the task has changed its folder, or the loader has searched for it. */
static bool names_file(pid_t task, const char *name, int fd, const char *path)
{
	char *seen = text_format("/proc/%d/%s/%s", task, *name == '/' ? "root" : "cwd", name);
	struct stat named, file;
	bool is_same = stat(seen, &named) ? !strcmp(text_file_name(name), text_file_name(path)) :
					    !fstat(fd, &file) && file.st_dev == named.st_dev &&
						    file.st_ino == named.st_ino;

	free(seen);
	return is_same;
}

void loader_command_review(pid_t task, int fd, const char *path, bool *is_program)
{
	char *executable = text_format("/proc/%d/exe", task);
	char *program = loader_command_is(executable) ? program_of(task) : NULL;

	if (program)
		*is_program = names_file(task, program, fd, path);
	free(executable);
	free(program);
}
