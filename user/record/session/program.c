#include "user/record/session/program.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/record/engines/live_hooks/live_hooks_engine.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/loader.h"
#include "user/record/host/seccomp.h"
#include "user/record/host/shadow_stack.h"
#include "user/record/host/shebang.h"
#include "user/record/session/engine_choice.h"
#include "user/record/session/python_command.h"
#include "user/record/sources/python/python_probes.h"
#include "user/symbols/module_open.h"

static bool has_pmu(void)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_HARDWARE,
					      .size = sizeof(attributes),
					      .config = PERF_COUNT_HW_CPU_CYCLES,
					      .exclude_kernel = 1 };
	int fd = seccomp_perf_event_open(&attributes, 0, -1);

	return fd >= 0 && !close(fd);
}

static bool has_variable(const struct binaries *binaries, const char *name)
{
	vec_each(binary, &binaries->all)
		for (size_t i = 0; (*binary)->plan && i < (*binary)->plan->variables.count; i++)
			if ((*binary)->plan->variables.items[i].name == name)
				return true;
	return false;
}

/* Fails for a variable or a counter that cannot be read; only warns if the machine has no PMU. */
static int check_counters(const struct binaries *binaries)
{
	const struct selection *selection = binaries->selection;
	bool wants_pmu = filter_spec_actions(selection->filter) & ACTION_READ_PMU;

	vec_each(name, &selection->watches.variables)
		if (!has_variable(binaries, *name))
			return fail(
				ENOENT,
				"cannot watch '%s': the program has no global variable of that name and of 1, 2, 4 or 8 bytes",
				*name);
	if (wants_pmu && has_pmu())
		return fail(ENOTSUP,
			    "uktrace cannot read the PMU's counters at calls; use 'perf stat'");
	if (wants_pmu)
		notice("this machine has no PMU that may be used, so read=pmu-* records nothing");
	return 0;
}

/* For -p with several programs. */
static int plan_others(struct binaries *binaries, const struct process_set *processes)
{
	int status = 0;

	vec_each(process, &processes->named) {
		struct binary *binary;

		if (status || process == processes->named.items || process->fd < 0)
			continue;
		binaries->for_shadow_stack = shadow_stack_in_process((pid_t)process->id);
		status = binaries_open(binaries, fcntl(process->fd, F_DUPFD_CLOEXEC, 3),
				       process->path, true, &binary);
	}
	return status;
}

/* Takes over `fd`. */
static int plan(struct recorder *recorder, int fd, const char *path)
{
	struct binaries *binaries = &recorder->binaries;

	recorder->engine = engine_type_of(binaries->selection);
	binaries_init(binaries, recorder->engine->instrumenter);
	if (fd < 0)
		return 0;
	return binaries_open(binaries, fd, path, true, &recorder->program) ?:
		       plan_others(binaries, &recorder->target.processes)  ?:
									     check_counters(binaries);
}

static int open_file(struct recorder *recorder, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), status;
	struct module *module;

	if (fd < 0)
		return fail_errno("cannot read %s", path);
	status = module_open(fd, path, &module);
	if (status)
		return status;
	status = engine_choose(recorder->binaries.selection, module) ?:
			 plan(recorder, fcntl(fd, F_DUPFD_CLOEXEC, 3), path);
	module_close(module);
	return status;
}

/* The program is what the loader is given to run, or a script's interpreter if that will do. */
static int open_command(struct recorder *recorder, char **command)
{
	const struct selection *selection = recorder->binaries.selection;
	int status = launch_find(*command, &recorder->path);
	const char *file = recorder->path;
	struct shebang shebang;
	char *real;

	if (status)
		return status;
	if (!selection->lifecycle_only && loader_command_is(file))
		file = loader_command_program(command + 1) ?: file;
	for (int i = 0; (selection->python || selection->lifecycle_only) && i < NESTED_SCRIPTS; i++)
		if (shebang_read_path(file, &shebang))
			file = shebang.interpreter;
	recorder->arguments = file == recorder->path ? command : NULL;
	real = realpath(file, NULL);
	status = open_file(recorder, real ?: file);
	free(real);
	return status;
}

/* Whether a program's Python calls are to be traced. `process` is 0 for --exe. */
static bool shows_python(struct selection *selection, int fd, const char *path, pid_t process)
{
	struct module *module;
	bool is_wanted, has_probes;

	if (module_open(fcntl(fd, F_DUPFD_CLOEXEC, 3), path, &module))
		return false;
	is_wanted = selection->python || python_command_means_python(selection, module);
	has_probes = is_wanted && python_probes_exist(module, process);
	if (is_wanted && !has_probes)
		notice("%s has no USDT probes for Python's calls, so its native functions are traced; to see the Python ones, start the program under uktrace",
		       module->name);
	module_close(module);
	return has_probes;
}

/* A recording of Python's calls leaves out the programs' own, so all of them must be Python. */
static void choose_python(struct selection *selection, const struct target *target, int fd)
{
	bool any = false, all = true;

	selection->python &= selection->engine == ENGINE_BPF;
	if (selection->lifecycle_only || selection->engine != ENGINE_BPF)
		return;
	if (target->kind == TARGET_EXECUTABLE)
		any = shows_python(selection, fd, target->path, 0);
	vec_each(process, &target->processes.named) {
		if (process->fd < 0)
			continue;
		if (shows_python(selection, process->fd, process->path, (pid_t)process->id))
			any = true;
		else
			all = false;
	}
	if (any && !all)
		notice("not all of these processes run Python, so the native functions of each are traced; to see the Python ones, attach to Python alone");
	selection->python = any && all;
}

/* Probes would break the patches that a killed uktrace has left. */
static void clean_up_after_hooks(const struct target *target)
{
	index_vec processes = process_set_list(&target->processes);

	vec_each(process, &processes)
		live_hooks_clean_up((pid_t)*process);
	vec_free(&processes);
}

static int open_target(struct recorder *recorder)
{
	struct selection *selection = recorder->binaries.selection;
	struct target *target = &recorder->target;
	bool needs_probes = selection->engine != ENGINE_NONE && !selection->lifecycle_only;
	int fd = -1, status;

	if (!kernel_is_privileged() && selection->engine == ENGINE_BPF)
		return fail(
			EPERM,
			"cannot attach: loading BPF programs needs " UPROBE_CAPABILITIES
			"; run uktrace with sudo; or use --engine=mcount -p, or start the program under uktrace, to trace it without privilege");
	status = target_open(target, &selection->target, needs_probes, &fd);
	if (status || fd < 0)
		return status ?: plan(recorder, -1, NULL);
	if (selection->engine == ENGINE_BPF)
		clean_up_after_hooks(target);
	choose_python(selection, target, fd);
	recorder->binaries.for_shadow_stack = shadow_stack_in_process(
		target->kind == TARGET_PROCESS ? (pid_t)target->processes.named.items[0].id : 0);
	return plan(recorder, fd, target->path) ?:
		       target_check_program(target, recorder->program->module);
}

int program_open(struct recorder *recorder, struct selection *selection, char **command)
{
	*recorder = (struct recorder){
		.chose_engine = selection->engine == ENGINE_AUTO && !selection->lifecycle_only,
		.binaries = { selection, &recorder->catalog, .target = &recorder->target },
		.launch = { .gate = -1, .outcome = -1 },
		.tasks = { &recorder->binaries },
	};
	if (selection->lifecycle_only) {
		selection->force = selection->filter->no_library_calls =
			selection->filter->no_events = true;
		catalog_add_fact(&recorder->catalog, "empty",
				 "it has only the lifecycle, which `replay --lifecycle` shows");
		recorder->tasks.has_calls =
			true; /* which suppresses the warning of an empty trace */
	}
	return target_spec_is_given(&selection->target) ? open_target(recorder) :
							  open_command(recorder, command);
}

void program_close(struct recorder *recorder)
{
	binaries_free(&recorder->binaries);
	catalog_free(&recorder->catalog);
	free(recorder->path);
	target_free(&recorder->target);
}
