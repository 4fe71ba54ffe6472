#include "user/record/engines/bpf/probe_shedding.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/plan/uprobe/separable.h"
#include "user/record/host/async_close.h"
#include "user/store/event_values/unwinds.h"

void probe_shedding_touch(struct probe_shedding *shedding, struct binary *binary)
{
	vec_each(touched, &shedding->touched)
		if (*touched == binary)
			return;
	vec_push(&shedding->touched, binary);
}

void probe_shedding_note(struct probe_shedding *shedding, const char *what, uint64_t rate,
			 const char *unit)
{
	dropping_note(shedding->prober->tasks, what, rate, unit, &shedding->names);
}

static void pause_extra(struct probe_shedding *shedding, struct probe *probe)
{
	probe->refused = probe->is_paused = probed_binary(probe->binary)->has_withdrawn = true;
	probe_shedding_touch(shedding, probe->binary);
}

/* Only some of an exception's steps would give wrong marks, so all guards go together. */
static void pause_guards(struct probe_shedding *shedding, uint64_t rate)
{
	struct probes *probes = &shedding->prober->probes;
	bool has_steps = false;

	probes->has_paused_guards = true;
	vec_each(probe, &probes->all) {
		if (!probe_is_guard(probe) || probe->refused)
			continue;
		has_steps |= probe->role == ROLE_STEP && probe->recent;
		probe->off = true;
		pause_extra(shedding, probe);
	}
	if (!has_steps || shedding->has_dropped_steps)
		return;
	shedding->has_dropped_steps = true;
	probe_shedding_note(shedding, "the marks of exceptions", rate, "hits");
	catalog_add_fact(probes->binaries->catalog, UNMARKED_FACT,
			 "exceptions from when the overhead budget dropped their marks");
}

bool probe_shedding_restore(struct probe_shedding *shedding, bool needs_guards)
{
	struct probes *probes = &shedding->prober->probes;
	bool any = false;

	probes->has_paused_guards &= !needs_guards;
	vec_each(probe, &probes->all) {
		if (!probe->is_paused || (probe_is_guard(probe) && !needs_guards))
			continue;
		probe->off = probe->refused = probe->is_paused = false;
		any = probed_binary(probe->binary)->has_withdrawn = true;
		probe_shedding_touch(shedding, probe->binary);
	}
	return any;
}

void probe_shedding_trust_restored(struct probe_shedding *shedding)
{
	const struct tasks *tasks = shedding->prober->tasks;

	vec_each(binary, &tasks->binaries->all)
		table_clear(&probed_binary(*binary)->withdrawn, NULL);
	table_each(slot, &tasks->processes)
		prober_forget_places(slot->value);
}

void probe_shedding_remove(struct probe_shedding *shedding, uint32_t number, uint64_t rate)
{
	struct probe *probe = probes_get(&shedding->prober->probes, number);
	struct binary *binary = probe->binary;
	index_vec dropped = { 0 };

	if (probe_is_guard(probe)) {
		pause_guards(shedding, rate);
		return;
	}
	if (probe->role == ROLE_LATE) {
		pause_extra(shedding, probe);
		table_put(&probed_binary(binary)->withdrawn, probe->site.address, binary);
		return;
	}
	probe_shedding_touch(shedding, binary);
	separable_remove(binary->plan, &probe->site, &dropped);
	vec_each(function, &dropped)
		dropping_note_function(shedding->prober->tasks, binary, *function, rate,
				       &shedding->names);
	shedding->dropped += dropped.count;
	vec_free(&dropped);
}

bool probe_shedding_keeps(const struct probe *probe)
{
	return !probe->refused &&
	       (probe->role != ROLE_PLANNED || separable_wants(probe->binary->plan, &probe->site));
}

/* With NULL for the group, the extras. A failure leaves the old probes where they are. */
static void renew(struct probe_shedding *shedding, struct binary *binary, const index_vec *group)
{
	struct attachment *everywhere = probed_binary(binary)->everywhere;
	int status = everywhere ? attachment_renew(everywhere, group) : 0;

	table_each(slot, &shedding->prober->tasks->processes) {
		struct attachment *attachment = process_attachment(slot->value, binary);
		bool is_linked = attachment && !everywhere && !process_is_unarmed(slot->value);
		int own = is_linked ? attachment_renew(attachment, group) : 0;

		status = own && own != -ESRCH ? own : status;
	}
	if (status && !shedding->has_failed)
		tasks_warn(shedding->prober->tasks, "%s; calls may be missing", failure());
	shedding->has_failed |= status != 0;
}

static void apply_to(struct probe_shedding *shedding, struct binary *binary)
{
	struct probed_binary *own = probed_binary(binary);
	struct prober *prober = shedding->prober;

	if (binary->plan)
		separable_settle(binary->plan);
	capture_plan(prober->tasks->binaries->capture, binary);
	for (size_t i = 0; i < own->groups.count; i++)
		if (probes_review_group(&prober->probes, &own->groups.items[i]) &&
		    i < own->admitted)
			renew(shedding, binary, &own->groups.items[i]);
	if (own->has_withdrawn)
		renew(shedding, binary, NULL);
	own->has_withdrawn = false;
}

void probe_shedding_relink(struct probe_shedding *shedding)
{
	shedding->prober->probes.generation++;
	async_close_defer();
	vec_each(binary, &shedding->touched)
		apply_to(shedding, *binary);
	async_close_resume();
	shedding->touched.count = 0;
}

void probe_shedding_apply(struct probe_shedding *shedding, struct task *task)
{
	struct prober *prober = shedding->prober;

	probe_shedding_relink(shedding);
	table_each(slot, &prober->tasks->processes)
		prober_forget_places(slot->value);
	table_each(slot, &prober->tasks->by_id)
		task_input(slot->value, INPUT_PROBES_REMOVED);
	dropping_mark(task, "dropped", &shedding->names);
	dropping_mark(task, "paused", &shedding->paused);
}

void probe_shedding_free(struct probe_shedding *shedding)
{
	vec_free(&shedding->touched);
	vec_free(&shedding->names);
	vec_free(&shedding->paused);
}
