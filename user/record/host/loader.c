#include "user/record/host/loader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/borrowing.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/proc.h"
#include "user/record/host/shadow_stack.h"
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
	for (; *arguments && text_starts_with(*arguments, "--"); arguments++) {
		if (!strcmp(*arguments, "--"))
			return arguments[1];
		if (arguments[1] &&
		    text_is_any(*arguments, "--library-path", "--inhibit-rpath", "--audit",
				"--preload", "--argv0", "--glibc-hwcaps-*"))
			arguments++;
		else if (strcmp(*arguments, "--inhibit-cache") != 0)
			return NULL;
	}
	return *arguments;
}

/* To be freed, or NULL. */
static char *program_of(pid_t task)
{
	byte_vec text = proc_words(task, "cmdline");
	VEC(char *) words = { 0 };
	char *program = NULL;

	for (size_t at = 0; at < text.count; at += strlen((char *)text.items + at) + 1)
		vec_push(&words, (char *)text.items + at);
	vec_push(&words, NULL);
	if (words.count > 1 && loader_command_program(words.items + 1))
		program = text_copy(loader_command_program(words.items + 1));
	vec_free(&words);
	vec_free(&text);
	return program;
}

/* The name alone must do if the task has changed its folder, or the loader has searched for it. */
static bool names_file(pid_t task, const char *name, int fd, const char *path)
{
	char *seen = proc_path(task, AT_FDCWD, name);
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

static const char *privilege_of(const struct module *module)
{
	struct stat file;

	if (!fstat(module->fd, &file) && ((file.st_mode & S_ISUID && file.st_uid != getuid()) ||
					  (file.st_mode & S_ISGID && file.st_gid != getgid())))
		return "is set-uid or set-gid";
	if (getuid() && fgetxattr(module->fd, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	return NULL;
}

const char *loader_preload_obstacle(const struct module *module)
{
	if (!module_interpreter(module))
		return "is statically linked";
	return module_uses_glibc_loader(module) ? privilege_of(module) :
						  "does not use the GNU C library";
}

const char *loader_injection_obstacle(const struct module *module)
{
	if (privilege_of(module))
		return privilege_of(module);
	if (arch_injection_obstacle() || module_is_loader(module) ||
	    shadow_stack_in_program(module))
		return loader_preload_obstacle(module);
	return NULL;
}
