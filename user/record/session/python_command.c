#include "user/record/session/python_command.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/plan/selection/aliases.h"
#include "user/record/host/launch.h"
#include "user/record/host/loader.h"
#include "user/record/host/shebang.h"
#include "user/symbols/functions.h"
#include "user/symbols/module_open.h"

#define DEFAULT_INTERPRETER "python3"

typedef VEC(char *) word_vec;

static bool is_named_python(const char *path)
{
	return text_starts_with(text_file_name(path), "python");
}

static bool has_function(const struct module *module, const char *name)
{
	GElf_Sym symbol;

	return module_imports_any(module, TEXT_LIST(name)) ||
	       module_find_symbol(module, name, &symbol);
}

static bool picks_in_interpreter(struct selection *selection, struct module *module)
{
	vec_each(pattern, &selection->functions) {
		if (pattern->negative)
			continue;
		if (pattern->module && (pattern_names_module(pattern, module->name) ||
					text_starts_with(text_file_name(pattern->module), "libpy")))
			return true;
		if (pattern->module)
			continue;
		module_load_functions(module, true);
		for (uint32_t i = 0; i < module->own_count; i++) {
			const struct function *function = &module->functions.items[i];
			struct subject subject =
				aliases_subject(selection, module, function, function->name);

			if (pattern_matches(pattern, &subject))
				return true;
		}
	}
	return false;
}

bool python_command_means_python(struct selection *selection, struct module *module)
{
	return is_named_python(module->path) &&
	       (has_function(module, "Py_BytesMain") || has_function(module, "Py_Main") ||
		has_function(module, "_Py_UnixMain")) &&
	       !selection->force && selection->style == PROBES_PLANNED &&
	       !selection->watches.variables.count && !picks_in_interpreter(selection, module);
}

static bool can_hook(const struct selection *selection, const struct module *module)
{
	const char *obstacle = loader_preload_obstacle(module);

	if (!has_function(module, "Py_BytesMain"))
		obstacle = "is older than Python 3.8";
	if (selection->engine == ENGINE_BPF)
		obstacle = "runs under --engine=bpf";
	if (obstacle)
		notice("%s %s, so its native functions are traced instead of the Python ones",
		       module->name, obstacle);
	return !obstacle;
}

/* Opens it if it is an ELF file. */
static struct module *open_compiled(const char *path)
{
	char *real = realpath(path, NULL);
	int fd = real ? open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
	struct module *module;

	if (fd < 0 || module_open(fd, real, &module))
		module = NULL;
	free(real);
	return module;
}

/* A shim is a shell script that stands for an interpreter, or for a program that one installed. */
static bool is_python_script(const char *path, const struct shebang *shebang)
{
	if (!fnmatch("*.py", path, 0) || !fnmatch("*.py[cz]", path, 0))
		return true;
	return *shebang->interpreter &&
	       (is_named_python(path) || strstr(path, "pyenv/shims/") ||
		is_named_python(shebang->interpreter) || strstr(shebang->argument, "python"));
}

/* Many scripts ask `env` for a `python` that the system lacks, or end the line as DOS does. */
static bool can_follow(const struct shebang *shebang)
{
	char *path;
	int status;

	if (access(shebang->interpreter, X_OK))
		return false;
	if (strcmp(text_file_name(shebang->interpreter), "env") != 0 || *shebang->argument == '-')
		return true;
	status = launch_find(shebang->argument, &path);
	free(path);
	return !status;
}

static void add_interpreter(word_vec *words, const struct shebang *shebang)
{
	bool is_usable = can_follow(shebang);

	vec_push(words, text_copy(is_usable ? shebang->interpreter : DEFAULT_INTERPRETER));
	if (is_usable && *shebang->argument)
		vec_push(words, text_copy(shebang->argument));
}

/* Puts an interpreter and the script's path in `words`, unless the kernel can run the file. */
static bool judge_file(struct selection *selection, const char *path, word_vec *words)
{
	struct module *module = open_compiled(path);
	struct shebang shebang = { "" };
	bool is_python;

	if (module) {
		is_python = selection->python || (python_command_means_python(selection, module) &&
						  can_hook(selection, module));
		module_close(module);
		return is_python;
	}
	shebang_read_path(path, &shebang);
	if (!selection->python && !is_python_script(path, &shebang))
		return false;
	if (access(path, X_OK) || !can_follow(&shebang)) {
		add_interpreter(words, &shebang);
		vec_push(words, text_copy(path));
	}
	return true;
}

char **python_command_make(struct selection *selection, char **command)
{
	word_vec words = { 0 };
	struct stat file;
	char *path;

	/* A file that cannot be run still has its path. */
	launch_find(*command, &path);
	if (!stat(path, &file) && S_ISREG(file.st_mode))
		selection->python = judge_file(selection, path, &words);
	free(path);
	for (command += !!words.count; *command; command++)
		vec_push(&words, text_copy(*command));
	vec_push(&words, NULL);
	return words.items;
}

void python_command_free(char **command)
{
	for (char **word = command; *word; word++)
		free(*word);
	free(command);
}
