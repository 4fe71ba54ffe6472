#include "user/record/session/lifecycle_only.h"

#include <fcntl.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/plan/analysis/instrumentation.h"
#include "user/record/engines/mcount/pool.h"
#include "user/record/host/shebang.h"
#include "user/record/session/program.h"
#include "user/symbols/go.h"
#include "user/symbols/module_open.h"

bool lifecycle_only_allows(const char *option)
{
	static const char *const allowed[] = {
		"lifecycle*", "script", "data", "engine",   "time", "no-randomize-addr",
		"clock",      "host",	"port", "max-size", "ring", "color",
		"no-pager",   "pid",	"exe",	"duration", NULL,
	};

	return text_in_list(option, allowed);
}

void lifecycle_only_select(struct recorder *recorder)
{
	struct selection *selection = recorder->binaries.selection;

	selection->force = selection->filter->no_library_calls = selection->filter->no_events =
		true;
	recorder->chose_engine = false;
	catalog_add_fact(&recorder->catalog, "empty",
			 "it has only the lifecycle, which `replay --lifecycle` shows");
	recorder->tasks.has_calls = true; /* so that their lack is no news */
}

/* Go forks and execs without the C library, and the runtime would silence a profiler's hooks. */
static bool suits_runtime(const struct selection *selection, const struct module *module)
{
	return !program_resists_runtime(module) && !go_refuse(module) &&
	       !instrumentation_signs(module) && !pool_lacks_runtime(selection->runtime_folder);
}

static enum engine choose_engine(const struct selection *selection, const struct module *module)
{
	if (selection->engine == ENGINE_BPF ||
	    (selection->engine == ENGINE_AUTO && !kernel_check_engine()))
		return ENGINE_BPF;
	if (selection->engine == ENGINE_AUTO && kernel_is_privileged())
		notice("some of the lifecycle is unknown without the bpf engine: %s", failure());
	return suits_runtime(selection, module) ? ENGINE_MCOUNT : ENGINE_NONE;
}

static int open_binary(struct recorder *recorder, const char *path)
{
	struct selection *selection = recorder->binaries.selection;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct module *module;
	int status = fd < 0 ? fail_errno("cannot read %s", path) : module_open(fd, path, &module);

	if (fd < 0 || status)
		return status;
	selection->engine = choose_engine(selection, module);
	status = binaries_open(&recorder->binaries, fcntl(fd, F_DUPFD_CLOEXEC, 3), path, true,
			       &recorder->program);
	module_close(module);
	return status;
}

int lifecycle_only_open(struct recorder *recorder, char **command)
{
	int status = launch_find(command[0], &recorder->path);
	const char *file = recorder->path;
	struct shebang shebang;
	char *real;

	if (status)
		return status;
	for (int i = 0; i < NESTED_SCRIPTS && shebang_read_path(file, &shebang); i++)
		file = shebang.interpreter;
	recorder->arguments = file == recorder->path ? command : NULL;
	real = realpath(file, NULL);
	status = open_binary(recorder, real ?: file);
	free(real);
	return status;
}
