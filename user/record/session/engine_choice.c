#include "user/record/session/engine_choice.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/plan/analysis/instrumentation.h"
#include "user/record/engines/bpf/bpf_engine.h"
#include "user/record/engines/live_hooks/live_hooks_engine.h"
#include "user/record/engines/mcount/mcount_engine.h"
#include "user/record/engines/mcount/pool.h"
#include "user/record/engines/perf/perf_engine.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/loader.h"
#include "user/symbols/functions.h"
#include "user/symbols/go.h"

/* Past this, placing the probes in each new process and hitting them mostly takes many times as
 * long as the program. */
#define MOST_PROBED_FUNCTIONS 300

/* Only the runtime can hook an interpreter. */
static int choose_engine_for_python(struct selection *selection, const struct module *module)
{
	const char *obstacle = loader_preload_obstacle(module);

	if (selection->style != PROBES_PLANNED)
		return fail(EINVAL, "--probes does not apply to Python programs; leave it out");
	if (obstacle)
		return fail(
			ENOTSUP,
			"%s %s, so the hook for Python cannot be loaded; use another interpreter",
			module->path, obstacle);
	if (selection->engine == ENGINE_BPF)
		notice("Python programs are traced by the mcount engine");
	selection->engine = ENGINE_MCOUNT;
	return 0;
}

static bool can_preload(const struct selection *selection, const struct module *module)
{
	return !loader_preload_obstacle(module) && !pool_lacks_runtime(selection->runtime_folder);
}

static bool traces_every_function(const struct selection *selection)
{
	const struct filter_spec *filter = selection->filter;

	return !selection->functions.count && selection_wants_all(selection, true) &&
	       !filter->only.count && !filter->never.count && !filter->depth &&
	       !filter->locations.count && !filter->smallest;
}

bool engine_gives_way(const struct selection *selection, const struct module *module, size_t traced)
{
	if (traced <= MOST_PROBED_FUNCTIONS || !can_preload(selection, module))
		return false;
	notice("%s has %zu functions to trace, so the mcount engine is used; --engine=bpf would probe them, far more slowly",
	       module->name, traced);
	return true;
}

/* Only a user who has the capabilities expects the bpf engine, and is told why it is not used. */
static enum engine choose_freely(const struct selection *selection, struct module *module)
{
	if (!kernel_is_privileged() ||
	    (instrumentation_signs(module) && can_preload(selection, module)))
		return ENGINE_MCOUNT;
	if (kernel_check_uprobes()) {
		notice("using the mcount engine: %s", failure());
		return ENGINE_MCOUNT;
	}
	if (!traces_every_function(selection))
		return ENGINE_BPF;
	module_load_functions(module, true);
	return engine_gives_way(selection, module, module->own_count) ? ENGINE_MCOUNT : ENGINE_BPF;
}

/* For a program that the runtime cannot enter. */
static int choose_without_runtime(struct selection *selection, const struct module *module,
				  const char *obstacle)
{
	int status = kernel_check_uprobes();

	if (status && selection->events.sample_rate && selection->engine == ENGINE_AUTO) {
		notice("%s %s, so without privilege for BPF it is only sampled", module->name,
		       obstacle);
		selection->engine = ENGINE_NONE;
		return 0;
	}
	if (status)
		return fail(-status, "%s %s, so only the bpf engine can trace it: %s", module->path,
			    obstacle, failure());
	if (selection->engine == ENGINE_MCOUNT)
		notice("%s %s, so the bpf engine traces it instead", module->name, obstacle);
	selection->engine = ENGINE_BPF;
	return 0;
}

/* Go forks and execs without the C library, and the runtime would silence a profiler's hooks. */
static bool suits_runtime(const struct selection *selection, const struct module *module)
{
	return can_preload(selection, module) && !go_refuse(module) &&
	       !instrumentation_signs(module);
}

static enum engine choose_for_lifecycle(const struct selection *selection,
					const struct module *module)
{
	if (selection->engine == ENGINE_BPF ||
	    (selection->engine == ENGINE_AUTO && !kernel_check_uprobes()))
		return ENGINE_BPF;
	if (selection->engine == ENGINE_AUTO && kernel_is_privileged())
		notice("some of the lifecycle is unknown without the bpf engine: %s", failure());
	return suits_runtime(selection, module) ? ENGINE_MCOUNT : ENGINE_NONE;
}

int engine_choose(struct selection *selection, struct module *module)
{
	const char *obstacle = loader_preload_obstacle(module);
	bool wants_bpf = selection->style != PROBES_PLANNED;

	if (selection->lifecycle_only)
		selection->engine = choose_for_lifecycle(selection, module);
	if (selection->engine == ENGINE_NONE || selection->lifecycle_only)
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
	if (obstacle && loader_injection_obstacle(module))
		return choose_without_runtime(selection, module, loader_injection_obstacle(module));
	if (selection->engine == ENGINE_AUTO)
		selection->engine = choose_freely(selection, module);
	return 0;
}

const struct engine_type *engine_type_of(const struct selection *selection)
{
	if (selection->engine == ENGINE_NONE)
		return &perf_engine;
	if (selection->engine != ENGINE_MCOUNT)
		return &bpf_engine;
	return target_spec_is_given(&selection->target) ? &live_hooks_engine : &mcount_engine;
}
