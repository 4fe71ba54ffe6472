#include "user/record/engines/bpf/probe_shedding.h"

#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/plan/uprobe/separable.h"
#include "user/record/host/closer.h"
#include "user/store/event_values/unwinds.h"

#define NAMED_IN_A_MARK 4

void probe_shedding_touch(struct probe_shedding *shedding, struct binary *binary)
{
	vec_each(touched, &shedding->touched)
		if (*touched == binary)
			return;
	vec_push(&shedding->touched, binary);
}

uint64_t probe_shedding_note(struct probe_shedding *shedding, const char *what, uint64_t rate,
			     const char *unit)
{
	uint64_t now = shedding->tasks->started ? clock_now() : 0;
	char *when = now ? text_format("at %" PRIu64 ".%09" PRIu64, (uint64_t)(now / SECOND),
				       (uint64_t)(now % SECOND)) :
			   text_copy("from the start");

	catalog_add_fact(shedding->tasks->binaries->catalog, "dropped",
			 "%s, %s (about %" PRIu64 " %s a second)", what, when, rate, unit);
	vec_push(&shedding->names, text_copy(what));
	free(when);
	return now;
}

static char *name_of(const struct probe_shedding *shedding, const struct binary *binary,
		     uint32_t function)
{
	return demangle(binary->module->functions.items[function].name,
			shedding->tasks->binaries->selection->demangling);
}

/* Some of an exception's steps would tell a wrong story, so they all go together. */
static void remove_steps(struct probe_shedding *shedding, uint64_t rate)
{
	struct binaries *binaries = shedding->tasks->binaries;

	binaries->has_dropped_steps = true;
	vec_each(probe, &binaries->probes) {
		if (probe->role != ROLE_STEP)
			continue;
		probe->off = probe->refused = probe->binary->has_withdrawn = true;
		probe_shedding_touch(shedding, probe->binary);
	}
	probe_shedding_note(shedding, "the marks of exceptions", rate, "hits");
	catalog_add_fact(binaries->catalog, UNMARKED_FACT,
			 "exceptions from when the overhead budget dropped their marks");
}

void probe_shedding_remove(struct probe_shedding *shedding, uint32_t number, uint64_t rate)
{
	struct probe *probe = binaries_probe(shedding->tasks->binaries, number);
	struct binary *binary = probe->binary;
	index_vec dropped = { 0 };

	if (probe->role == ROLE_STEP) {
		remove_steps(shedding, rate);
		return;
	}
	probe_shedding_touch(shedding, binary);
	if (probe->role == ROLE_LATE) {
		probe->refused = binary->has_withdrawn = true;
		table_put(&binary->withdrawn, probe->site.address, binary);
		return;
	}
	separable_remove(binary->plan, &probe->site, &dropped);
	vec_each(function, &dropped) {
		char *name = name_of(shedding, binary, *function);
		uint64_t time = probe_shedding_note(shedding, name, rate, "calls");

		catalog_add_property(
			shedding->tasks->binaries->catalog,
			(struct catalog_property){ PROPERTY_DROPPED_FUNCTION, time, .text = name });
		free(name);
	}
	shedding->dropped += dropped.count;
	vec_free(&dropped);
}

bool probe_shedding_keeps(const struct probe *probe)
{
	return !probe->refused &&
	       (probe->role != ROLE_PLANNED || separable_wants(probe->binary->plan, &probe->site));
}

/* With NULL for the group, the extras. A failure leaves the old probes where they are. */
static void renew(struct tasks *tasks, struct binary *binary, const index_vec *group)
{
	table_each(slot, &tasks->families) {
		struct process *process = ((struct thread_group *)slot->value)->process;
		struct attachment *attachment = process_attachment(process, binary);

		if (attachment && attachment != binary->everywhere)
			attachment_renew(attachment, group);
	}
	if (binary->everywhere)
		attachment_renew(binary->everywhere, group);
}

static void apply_to(struct tasks *tasks, struct binary *binary)
{
	if (binary->plan)
		separable_settle(binary->plan);
	for (size_t i = 0; i < binary->groups.count; i++)
		if (binaries_review_group(tasks->binaries, &binary->groups.items[i]) &&
		    i < binary->admitted)
			renew(tasks, binary, &binary->groups.items[i]);
	if (binary->has_withdrawn)
		renew(tasks, binary, NULL);
	binary->has_withdrawn = false;
}

static void mark(struct probe_shedding *shedding, struct task *task)
{
	char *text = text_copy("the overhead budget dropped");
	size_t count = shedding->names.count;

	for (size_t i = 0; i < count && i <= NAMED_IN_A_MARK; i++) {
		char *so_far = text;

		if (i == NAMED_IN_A_MARK)
			text = text_format("%s and %zu more; see 'uktrace info'", so_far,
					   count - i);
		else
			text = text_format("%s%s %s", so_far, i ? "," : "",
					   shedding->names.items[i]);
		free(so_far);
	}
	task_emit(task, (struct event){ .kind = EVENT_GAP,
					.manner = GAP_BUDGET,
					.value = catalog_add_text(
						shedding->tasks->binaries->catalog, text) });
	free(text);
}

void probe_shedding_apply(struct probe_shedding *shedding, struct task *task)
{
	struct tasks *tasks = shedding->tasks;

	tasks->binaries->generation++;
	closer_defer();
	vec_each(binary, &shedding->touched)
		apply_to(tasks, *binary);
	closer_resume();
	shedding->touched.count = 0;
	table_each(slot, &tasks->families)
		process_forget_places(((struct thread_group *)slot->value)->process);
	table_each(slot, &tasks->by_id)
		task_doubt_returns(slot->value, false);
	if (task && shedding->names.count)
		mark(shedding, task);
	vec_each(name, &shedding->names)
		free(*name);
	shedding->names.count = 0;
}

void probe_shedding_free(struct probe_shedding *shedding)
{
	vec_free(&shedding->touched);
	vec_free(&shedding->names);
}
