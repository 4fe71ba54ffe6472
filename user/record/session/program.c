#include "user/record/session/program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/plan/analysis/instrumentation.h"
#include "user/record/engines/mcount/pool.h"
#include "user/record/frames/counters.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/launch.h"
#include "user/record/host/loader.h"
#include "user/record/host/shebang.h"
#include "user/symbols/go.h"
#include "user/symbols/module_open.h"

const char *program_resists_runtime(const struct module *module)
{
	const char *loader = module_interpreter(module);
	struct stat file;

	if (!loader)
		return "is statically linked";
	if (!text_starts_with(text_file_name(loader), "ld-linux"))
		return "does not use the GNU C library";
	if (!fstat(module->fd, &file) && ((file.st_mode & S_ISUID && file.st_uid != getuid()) ||
					  (file.st_mode & S_ISGID && file.st_gid != getgid())))
		return "is set-uid or set-gid";
	if (getuid() && fgetxattr(module->fd, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	return NULL;
}

/* Only the runtime can hook an interpreter. */
static int choose_engine_for_python(struct selection *selection, const struct module *module)
{
	const char *resists = program_resists_runtime(module);

	if (selection->style != PROBES_PLANNED)
		return fail(EINVAL, "--probes does not apply to Python programs; leave it out");
	if (resists)
		return fail(
			ENOTSUP,
			"%s %s, so the hook for Python cannot be loaded; use another interpreter",
			module->path, resists);
	if (selection->engine == ENGINE_BPF)
		notice("Python programs are traced by the mcount engine");
	selection->engine = ENGINE_MCOUNT;
	return 0;
}

/* Only a user who has the capabilities expects the bpf engine, and is told why it is not used. */
static enum engine choose_freely(const struct selection *selection, const struct module *module)
{
	if (!kernel_is_privileged() ||
	    (instrumentation_signs(module) && !pool_lacks_runtime(selection->runtime_folder)))
		return ENGINE_MCOUNT;
	if (!kernel_check_engine())
		return ENGINE_BPF;
	notice("using the mcount engine: %s", failure());
	return ENGINE_MCOUNT;
}

/* For a program that the runtime cannot enter. */
static int choose_without_runtime(struct selection *selection, const struct module *module,
				  const char *resists)
{
	int status = kernel_check_engine();

	if (status && selection->events.sample_rate && selection->engine == ENGINE_AUTO) {
		notice("%s %s, so without privilege for BPF it is only sampled", module->name,
		       resists);
		selection->engine = ENGINE_NONE;
		return 0;
	}
	if (status)
		return fail(-status, "%s %s, so only the bpf engine can trace it: %s", module->path,
			    resists, failure());
	if (selection->engine == ENGINE_MCOUNT)
		notice("%s %s, so the bpf engine traces it instead", module->name, resists);
	selection->engine = ENGINE_BPF;
	return 0;
}

static int choose_engine(struct selection *selection, const struct module *module)
{
	const char *resists = program_resists_runtime(module);
	bool wants_bpf = selection->style != PROBES_PLANNED;

	if (selection->engine == ENGINE_NONE)
		return 0;
	if (go_refuse(module))
		return -ENOTSUP;
	if (selection->python)
		return choose_engine_for_python(selection, module);
	if (selection->engine == ENGINE_MCOUNT && wants_bpf)
		return fail(EINVAL,
			    "--probes belongs to the bpf engine; leave it or --engine=mcount out");
	if (selection->engine == ENGINE_BPF || wants_bpf) {
		selection->engine = ENGINE_BPF;
		return 0;
	}
	if (resists)
		return choose_without_runtime(selection, module, resists);
	if (selection->engine == ENGINE_AUTO)
		selection->engine = choose_freely(selection, module);
	return 0;
}

static int open_real(struct binaries *binaries, const char *path, struct binary **binary)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), status;
	struct module *module;

	if (fd < 0)
		return fail_errno("cannot read %s", path);
	status = module_open(fd, path, &module);
	if (status)
		return status;
	status = choose_engine(binaries->selection, module);
	if (!status)
		status = binaries_open(binaries, fcntl(fd, F_DUPFD_CLOEXEC, 3), path, true, binary);
	module_close(module);
	return status ?: counters_check(binaries->selection, (*binary)->plan);
}

int program_open(struct binaries *binaries, char *const *command, char **path,
		 struct binary **binary)
{
	int status = launch_find(*command, path);
	struct shebang shebang;
	const char *file = *path;
	char *real;

	if (status)
		return status;
	if (loader_command_is(file) && loader_command_program(command + 1))
		file = loader_command_program(command + 1);
	for (int i = 0; binaries->selection->python && i < NESTED_SCRIPTS; i++)
		if (shebang_read_path(file, &shebang))
			file = shebang.interpreter;
	real = realpath(file, NULL);
	status = open_real(binaries, real ?: file, binary);
	free(real);
	return status;
}
