#include "user/record/sources/tracepoints/event_list.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <uktrace_config.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/launch.h"
#include "user/record/host/tracefs.h"
#include "user/record/sources/tracepoints/kernel_events.h"
#include "user/spec/event_spec.h"
#include "user/symbols/module_open.h"
#include "user/symbols/usdt.h"

static int open_module(const char *path, struct module **module)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? fail_errno("cannot read %s", path) : module_open(fd, path, module);
}

static void print_probes(const struct module *module, bool is_program)
{
	vec_each(site, &module->usdt_sites) {
		char *line = text_format("%s:%s%s%s%s%s", site->provider, site->name,
					 is_program ? "" : "@", is_program ? "" : module->name,
					 *site->arguments ? " " : "", site->arguments);

		printf("[SDT event] %s\n", text_make_printable(line));
		free(line);
	}
}

/* Runs the loader of a trusted program, since the one that `program` names could be anything. */
static void list_libraries(char *program, byte_vec *listing)
{
	posix_spawn_file_actions_t actions;
	struct module *self = NULL;
	char *loader = open_module(STATIC_BUILD ? "/bin/sh" : "/proc/self/exe", &self) ?
			       NULL :
			       (char *)module_interpreter(self);
	int ends[2];
	pid_t child = 0;

	if (loader && !pipe2(ends, O_CLOEXEC)) {
		posix_spawn_file_actions_init(&actions);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
		if (posix_spawn(&child, loader, &actions, NULL,
				(char *[]){ loader, "--list", program, NULL }, environ))
			child = 0;
		posix_spawn_file_actions_destroy(&actions);
		close(ends[1]);
		file_read_rest(ends[0], listing);
		close(ends[0]);
	}
	if (child)
		waitpid(child, NULL, 0);
	else
		notice("the probes in the libraries of %s are not listed, for want of a loader",
		       program);
	vec_push(listing, 0);
	module_close(self);
}

/* A line ends with the library's path and, in parentheses, its address. */
static void print_libraries(char *program)
{
	byte_vec listing = { 0 };

	list_libraries(program, &listing);
	for (char *rest = (char *)listing.items; rest;) {
		char *line = strsep(&rest, "\n"), *arrow = strstr(line, " => ");
		char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
		char *end = strrchr(path, '('), *real;
		struct module *module = NULL;

		if (!end || end == path)
			continue;
		end[-1] = 0;
		real = strchr(path, '/') ? realpath(path, NULL) : NULL;
		if (real && !open_module(real, &module) && module)
			print_probes(module, false);
		module_close(module);
		free(real);
	}
	vec_free(&listing);
}

static int print_program(const char *name)
{
	struct module *module = NULL;
	char *path = NULL, *real;
	int status = launch_find(name, &path) ?: open_module(path, &module);

	if (module) {
		print_probes(module, true);
		real = module_interpreter(module) ? realpath(path, NULL) : NULL;
		if (real)
			print_libraries(real);
		free(real);
	}
	module_close(module);
	free(path);
	return status;
}

static int print_tracepoint(void *context __attribute__((unused)), const char *event)
{
	printf("[kernel event] %s\n", event);
	return 0;
}

int event_list_print(const char *program)
{
	int status = program ? print_program(program) : 0, root;

	if (status)
		return status;
	for (size_t i = 0; builtin_events[i]; i++)
		printf("[builtin event] %s\n", builtin_events[i]);
	root = tracefs_open();
	if (root < 0 || kernel_events_visit(root, print_tracepoint, NULL))
		notice("the kernel's events are not listed: %s", failure());
	if (root >= 0)
		close(root);
	return fflush(stdout) || ferror(stdout) ? fail_errno("cannot write the output") : 0;
}
