#include "user/record/lifecycle_only.h"

#include <errno.h>
#include <fcntl.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/ptrace_engine.h"
#include "user/record/shebang.h"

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

static int open_binary(struct recorder *recorder, const char *file)
{
	char *real = realpath(file, NULL);
	int fd = open(real ?: file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int status = fd < 0 ? fail_errno("cannot read %s", file) :
			      binaries_open(&recorder->binaries, fd, real ?: file, true,
					    &recorder->program);

	free(real);
	return status;
}

int lifecycle_only_open(struct recorder *recorder, const char *name)
{
	struct selection *selection = recorder->binaries.selection;
	int status = launch_find(name, &recorder->path);
	const char *file = recorder->path;
	struct shebang shebang;

	if (status)
		return status;
	if (selection->engine == ENGINE_MCOUNT)
		notice("--lifecycle-only preloads nothing, so ptrace stands in for the mcount engine");
	recorder->by_ptrace = selection->engine == ENGINE_MCOUNT ||
			      (selection->engine == ENGINE_AUTO && kernel_check_engine());
	if (recorder->by_ptrace && selection->engine == ENGINE_AUTO && kernel_is_privileged())
		notice("ptrace stands in for the bpf engine: %s", failure());
	selection->engine = ENGINE_BPF;
	for (int i = 0; i < NESTED_SCRIPTS && shebang_read_path(file, &shebang); i++)
		file = shebang.interpreter;
	if (recorder->by_ptrace && ptrace_would_weaken(file))
		return fail(EPERM,
			    "%s would lose its privileges under ptrace; run uktrace with sudo",
			    file);
	return open_binary(recorder, file);
}
