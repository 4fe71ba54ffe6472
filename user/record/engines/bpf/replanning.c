#include "user/record/engines/bpf/replanning.h"

#include "user/base/clock.h"
#include "user/plan/uprobe/uprobe_plan.h"
#include "user/record/host/async_close.h"

/* Idle hits are judged this many at a time, some 50 ms of them. */
#define WINDOW 32768

static void give_up_sharing(struct replanning *replanning, const struct probe *probe)
{
	struct binary *binary = probe->binary;

	vec_each(function, &probed_binary(binary)->hot)
		if (*function == probe->site.function)
			return;
	vec_push(&probed_binary(binary)->hot, probe->site.function);
	vec_each(due, &replanning->due)
		if (*due == binary)
			return;
	vec_push(&replanning->due, binary);
}

void replanning_note_idle(struct replanning *replanning, struct prober *prober, uint32_t number)
{
	bool dominant;

	if (!probes_get(&prober->probes, number)->idle++)
		vec_push(&replanning->idle_probes, number);
	if (++replanning->idle_hits < WINDOW)
		return;
	dominant = prober->hits - replanning->hits_before < WINDOW + WINDOW / 2;
	vec_each(idle, &replanning->idle_probes) {
		struct probe *probe = probes_get(&prober->probes, *idle);

		if (dominant && probe->idle >= WINDOW / 16 && probe->role == ROLE_LATE)
			vec_push(&replanning->hot_late_probes, *idle);
		else if (dominant && probe->idle >= WINDOW / 16)
			give_up_sharing(replanning, probe);
		probe->idle = 0;
	}
	replanning->idle_probes.count = 0;
	replanning->idle_hits = 0;
	replanning->hits_before = prober->hits;
}

/*
 * For a while both plans are attached. A site that both have is then hit twice, so its probes are
 * paired as twins. The others count only while their plan is in force.
 */
static void pair_twins(struct probes *probes, const struct binary *binary, const group_vec *groups)
{
	struct table old = { 0 };

	vec_each(group, &probed_binary(binary)->groups) {
		if (groups_find(groups, group->items[0]))
			continue;
		vec_each(number, group) {
			struct probe *probe = probes_get(probes, *number);

			probe->twin = 0;
			table_put(&old, probe->site.address, number);
		}
	}
	vec_each(group, groups) {
		if (groups_find(&probed_binary(binary)->groups, group->items[0]))
			continue;
		vec_each(number, group) {
			struct probe *probe = probes_get(probes, *number);
			const uint32_t *twin = table_get(&old, probe->site.address);

			probe->dormant =
				!twin ||
				!plan_sites_equal(&probes_get(probes, *twin)->site, &probe->site);
			if (probe->dormant)
				continue;
			probe->twin = *twin;
			probes_get(probes, *twin)->twin = *number;
		}
	}
	table_clear(&old, NULL);
}

static void set_dormant(struct probes *probes, const group_vec *groups, bool dormant)
{
	vec_each(group, groups)
		vec_each(number, group) {
			struct probe *probe = probes_get(probes, *number);

			probe->dormant = dormant && !probe->twin;
		}
}

/* A process that cannot take new probes keeps the old ones. */
static void attach_everywhere(struct prober *prober, const struct binary *binary,
			      const group_vec *groups, bool prune)
{
	table_each(slot, &prober->tasks->processes) {
		struct process *process = slot->value;
		struct attachment *attachment = process_attachment(process, binary);

		if (attachment && !process->leaderless &&
		    !attachment_add_groups(attachment, groups) && prune)
			attachment_prune(attachment);
		if (attachment && prune)
			prober_forget_places(process);
	}
}

static void tell_tasks(struct prober *prober, const struct binary *binary, bool fewer_functions)
{
	table_each(slot, &prober->tasks->by_id) {
		struct task *task = slot->value;

		if (!process_attachment(task->process, binary))
			continue;
		task_input(task, INPUT_PROBES_REMOVED);
		if (fewer_functions)
			tasks_mark_gap(prober->tasks, task,
				       "a function lost its probes here; see 'uktrace info'");
	}
}

/* Puts a new plan in force in every process, without losing a hit. Takes over the plan. */
static void replace_plan(struct prober *prober, struct binary *binary, struct plan *plan)
{
	struct binaries *binaries = prober->tasks->binaries;
	struct probes *probes = &prober->probes;
	group_vec groups = probes_group(probes, binary, plan);
	size_t omissions;

	pair_twins(probes, binary, &groups);
	attach_everywhere(prober, binary, &groups, false);
	bpf_session_sync(prober->bpf);

	set_dormant(probes, &probed_binary(binary)->groups, true);
	set_dormant(probes, &groups, false);
	groups_free(&probed_binary(binary)->groups);
	plan_free(binary->plan);
	probed_binary(binary)->groups = groups;
	binary->plan = plan;
	capture_plan(binaries->capture, binary);
	attach_everywhere(prober, binary, &groups, true);
	omissions = binaries->catalog->omissions.count;
	binaries_note_problems(binaries, binary);
	tell_tasks(prober, binary, binaries->catalog->omissions.count > omissions);
}

/* The functions that return there get probes on their own exits instead. */
static void withdraw_late(struct prober *prober, struct probe *probe)
{
	struct binary *binary = probe->binary;

	if (probe->refused)
		return;
	probe->refused = true;
	table_put(&probed_binary(binary)->withdrawn, probe->site.address, binary);
	table_each(slot, &prober->tasks->processes) {
		struct process *process = slot->value;
		struct attachment *attachment = process_attachment(process, binary);

		if (!attachment)
			continue;
		attachment_renew(attachment, NULL);
		prober_forget_places(process);
	}
	tell_tasks(prober, binary, false);
}

void replanning_run(struct replanning *replanning, struct prober *prober)
{
	index_vec *late = &replanning->hot_late_probes;

	while (late->count && !prober_any_leaderless(prober))
		withdraw_late(prober, probes_get(&prober->probes, late->items[--late->count]));
	/* The links of the plan before last must be gone. */
	while (replanning->due.count && !prober_any_leaderless(prober) && async_close_is_idle()) {
		struct binary *binary = replanning->due.items[--replanning->due.count];
		const index_vec *hot = &probed_binary(binary)->hot;
		const char *latest = binary->module->functions.items[*vec_last(hot)].name;
		uint64_t now;

		replace_plan(prober, binary,
			     uprobe_plan_build(binary->module, prober->tasks->binaries->selection,
					       binary->is_program, hot));
		now = clock_now();
		catalog_add_fact(prober->tasks->binaries->catalog, "plan change",
				 "at %llu.%09llu, probes left the hot loop in %s (%s)",
				 now / SECOND, now % SECOND, latest, binary->module->name);
	}
}

void replanning_free(struct replanning *replanning)
{
	vec_free(&replanning->idle_probes);
	vec_free(&replanning->hot_late_probes);
	vec_free(&replanning->due);
}
