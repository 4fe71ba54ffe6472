#include "user/record/engines/bpf/windows.h"

#include "user/base/clock.h"
#include "user/plan/uprobe/separable.h"
#include "user/record/host/async_close.h"

/* Where each probe takes tens of milliseconds to remove, a window cannot be short. */
#define PAUSE_OF_SINGLE_PROBES (5 * SECOND)

static index_vec list_served(const struct probe *probe)
{
	index_vec functions = { 0 };

	if (probe->role == ROLE_PLANNED)
		separable_list_served(probe->binary->plan, &probe->site, &functions);
	return functions;
}

bool windows_serve_name(const struct probe *probe)
{
	index_vec functions = list_served(probe);
	bool any = false;

	vec_each(index, &functions)
		any |= probe->binary->plan->functions[*index].named;
	vec_free(&functions);
	return any;
}

static void note_change(struct windows *windows, struct probed_function function,
			enum property_kind kind, uint64_t time)
{
	const struct tasks *tasks = windows->shedding->prober->tasks;

	catalog_add_property(
		tasks->binaries->catalog,
		(struct catalog_property){ kind, tasks->started ? time : 0,
					   function.binary->first_function + function.index });
}

void windows_close(struct windows *windows, struct probed_function function, uint64_t now)
{
	struct planned_function *plan = probed_function_plan(function);

	if (plan->dropped)
		return;
	if (plan->named && plan->decides && !plan->pauses)
		note_change(windows, function, PROPERTY_PAUSED_FILTER, 0);
	plan->dropped = plan->is_paused = true;
	plan->pauses = plan->pauses + 1 ?: 1;
	windows->last_close = now;
	note_change(windows, function, PROPERTY_PROBES_OFF, now);
	probe_shedding_touch(windows->shedding, function.binary);
	if (!plan->named)
		return;
	windows->has_paused_named = true;
	vec_push(&windows->named, function);
	vec_push(&windows->shedding->paused,
		 demangle(function.binary->module->functions.items[function.index].name,
			  windows->shedding->prober->tasks->binaries->selection->demangling));
}

/* A function of -N's is dropped instead, with a warning, since what it hides would come and go. */
static bool may_pause(const struct plan *plan, uint32_t function)
{
	return plan->functions[function].named ||
	       (plan->is_outline && !plan->functions[function].decides);
}

static void close_outlines(struct windows *windows, uint64_t now)
{
	vec_each(item, &windows->shedding->prober->tasks->binaries->all) {
		struct binary *binary = *item;

		if (!binary->plan || !binary->plan->is_outline)
			continue;
		for (uint32_t i = 0; i < binary->module->own_count; i++)
			if (may_pause(binary->plan, i))
				windows_close(windows, (struct probed_function){ binary, i }, now);
	}
}

bool windows_close_for(struct windows *windows, const struct probe *probe, uint64_t now)
{
	index_vec functions = list_served(probe);
	bool any = false;

	if (probe_is_guard(probe))
		close_outlines(windows, now);
	vec_each(index, &functions) {
		if (!may_pause(probe->binary->plan, *index))
			continue;
		windows_close(windows, (struct probed_function){ probe->binary, *index }, now);
		any = true;
	}
	vec_free(&functions);
	return any;
}

bool windows_may_open(const struct windows *windows, uint64_t pause)
{
	return clock_now() - windows->last_close >=
		       (links_are_single() ? PAUSE_OF_SINGLE_PROBES : pause) &&
	       async_close_is_idle() && !prober_any_leaderless(windows->shedding->prober);
}

/* Returns whether that concerns the probes on places that they return to. */
static bool set_probed(const probed_function_vec *functions, bool probed)
{
	bool has_returns = false;

	vec_each(function, functions) {
		probed_function_plan(*function)->dropped = !probed;
		has_returns |=
			separable_resume_returns(function->binary->plan, function->index, probed);
	}
	return has_returns;
}

/* A call that began before all probes were in might not be seen to end, so it does not count. */
uint64_t windows_open(struct windows *windows, const probed_function_vec *functions)
{
	struct prober *prober = windows->shedding->prober;
	uint64_t start = clock_now(), now;
	bool needs_guards = false, restores = set_probed(functions, true);

	vec_each(function, functions) {
		needs_guards |= function->binary->plan->is_outline;
		probe_shedding_touch(windows->shedding, function->binary);
	}
	restores |= probe_shedding_restore(windows->shedding, needs_guards);
	probe_shedding_relink(windows->shedding);
	set_probed(functions, false);
	now = clock_now();
	bpf_session_sync(prober->bpf);
	set_probed(functions, true);
	if (restores)
		probe_shedding_trust_restored(windows->shedding);
	vec_each(function, functions) {
		probed_function_plan(*function)->is_paused = false;
		note_change(windows, *function, PROPERTY_PROBES_ON, now);
		if (function == vec_last(functions) || function[1].binary != function->binary)
			capture_plan(prober->tasks->binaries->capture, function->binary);
	}
	return now - start;
}
