#include "user/record/engines/mcount/execs.h"

#include <fcntl.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/plan/analysis/instrumentation.h"
#include "user/record/host/loader.h"
#include "user/record/host/proc.h"
#include "user/record/host/shebang.h"
#include "user/symbols/go.h"
#include "user/symbols/module_open.h"

#define BODY_BYTES (BLOCK_BYTES - BLOCK_HEADER)

/* `path` is as the task would open it. A program that is not there needs no answer. */
static enum exec_answer can_enter(const struct selection *selection, uint32_t task, int directory,
				  const char *path, int scripts)
{
	char *seen = proc_path((pid_t)task, directory, path);
	int fd = file_open_regular(seen);
	struct shebang shebang;
	struct module *module;
	enum exec_answer answer = EXEC_PRELOADS;

	free(seen);
	if (fd < 0)
		return EXEC_GOES_ALONE;
	if (shebang_read(fd, &shebang)) {
		close(fd);
		return scripts ? can_enter(selection, task, AT_FDCWD, shebang.interpreter,
					   scripts - 1) :
				 EXEC_GOES_ALONE;
	}
	if (module_open(fd, "", &module))
		return EXEC_GOES_ALONE;
	if (loader_preload_obstacle(module))
		answer = loader_injection_obstacle(module) || selection->lifecycle_only ||
					 go_refuse(module) ?
				 EXEC_GOES_ALONE :
				 EXEC_IS_INJECTED;
	/* The runtime would silence a profiler's hooks, though no calls are wanted. */
	if (selection->lifecycle_only && instrumentation_signs(module))
		answer = EXEC_GOES_ALONE;
	module_close(module);
	return answer;
}

/* `words` are the path and the arguments. */
static bool can_enter_by_loader(const struct selection *selection, const struct block *request,
				char *const *words)
{
	char *seen = proc_path((pid_t)request->task, request->directory, words[0]);
	const char *program = loader_command_is(seen) ? loader_command_program(words + 1) : NULL;

	free(seen);
	return program &&
	       can_enter(selection, request->task, AT_FDCWD, program, 0) == EXEC_PRELOADS;
}

/* A debugger sets its breakpoints before the runtime starts, and patches would overwrite them. */
enum exec_answer execs_can_follow(const struct selection *selection, const struct block *request,
				  const char *body)
{
	char text[BODY_BYTES + 1] = "", *words[EXEC_ARGUMENTS + 2] = { 0 };

	memcpy(text, body, BODY_BYTES);
	for (size_t i = 0, at = 0; i <= EXEC_ARGUMENTS && at < BODY_BYTES; i++) {
		words[i] = text + at;
		at += strlen(words[i]) + 1;
	}
	if (proc_status_number((pid_t)request->task, "TracerPid:", 10))
		return EXEC_GOES_ALONE;
	if (can_enter_by_loader(selection, request, words))
		return EXEC_PRELOADS;
	return can_enter(selection, request->task, request->directory, text, NESTED_SCRIPTS);
}
