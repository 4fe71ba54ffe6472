#include "user/record/engines/bpf/prober.h"

#include <errno.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/host/async_close.h"
#include "user/record/tasks/lifecycle.h"

/* Each keeps a few descriptors open. */
#define MOST_RETIRED 1024

#define MOST_INHERITED_GROUPS 64

struct attachment *process_attachment(const struct process *process, const struct binary *binary)
{
	if (probed_binary(binary)->everywhere)
		return probed_binary(binary)->everywhere;
	vec_each(attachment, &probed_process(process)->attachments)
		if (attachment->binary == binary)
			return attachment;
	return NULL;
}

/* The kernel finds a link's process by its first thread. */
int process_attach(struct process *process, struct binary *binary)
{
	struct attachment *attachment = process_attachment(process, binary);
	struct probed_process *own = probed_process(process);
	struct prober *prober = prober_of(process);

	if (!attachment && process->leaderless && probed_binary(binary)->groups.count)
		return fail(ESRCH, "%s was loaded after the main thread had ended",
			    binary->module->name);
	if (!attachment) {
		vec_push(&own->attachments, { binary, &prober->probes, prober->bpf,
					      process->visible_id, own->generation_offset });
		attachment = vec_last(&own->attachments);
	}
	return process_is_unarmed(process) ? 0 : attachment_add_all(attachment);
}

bool mapping_has_probes(const struct mapping *mapping)
{
	const struct probed_binary *binary = probed_binary(mapping->binary);

	return binary && (binary->groups.count || binary->extras.count || binary->is_outlined);
}

bool process_is_unarmed(const struct process *process)
{
	vec_each(attachment, &probed_process(process)->attachments)
		if (probed_binary(attachment->binary)->is_unarmed)
			return true;
	return false;
}

static void withdraw_answers(struct process *process)
{
	table_each(slot, &probed_process(process)->answered)
		bpf_session_withdraw_answer(prober_of(process)->bpf,
					    (struct question){ process->id, slot->key });
	table_clear(&probed_process(process)->answered, NULL);
}

void prober_forget_places(struct process *process)
{
	withdraw_answers(process);
	process_forget_places(process);
}

static void add_range(struct code_ranges *code, int *count, const struct mapping *mapping)
{
	if (*count < MAX_CODE_RANGES)
		code->ranges[(*count)++].start = mapping->start;
	code->ranges[*count - 1].size = mapping->end - code->ranges[*count - 1].start;
}

/* The last range of probed code grows to cover all that are left over. */
static void publish_code(struct process *process)
{
	struct code_ranges known = { 0 }, probed = { 0 };
	int known_count = 0, probed_count = 0;

	vec_each(mapping, &process->space.mappings) {
		const struct plan *plan = mapping->binary ? mapping->binary->plan : NULL;

		if (plan && plan->covers_module && !plan->has_opaque_code &&
		    known_count < MAX_CODE_RANGES)
			add_range(&known, &known_count, mapping);
		if (mapping_has_probes(mapping))
			add_range(&probed, &probed_count, mapping);
	}
	bpf_session_set_code(prober_of(process)->bpf, process->id, &known, &probed);
}

static bool is_mapped(const struct process *process, const struct binary *binary)
{
	vec_each(mapping, &process->space.mappings)
		if (mapping->binary == binary)
			return true;
	return false;
}

/* Probes outlive an unloaded library, to be ready for the next time; but not a rewritten one. */
static void detach_stale(struct process *process)
{
	for (size_t i = probed_process(process)->attachments.count; i--;) {
		struct attachment *attachment = &probed_process(process)->attachments.items[i];

		if (is_mapped(process, attachment->binary) || !binary_is_stale(attachment->binary))
			continue;
		attachment_free(attachment);
		vec_remove(&probed_process(process)->attachments, attachment);
		async_close_wait();
	}
}

void prober_scan(struct task *task)
{
	detach_stale(task->process);
	lifecycle_scan(prober_of(task->process)->tasks, task);
	if (!task->process->space.places.count) /* as when code has gone */
		withdraw_answers(task->process);
	publish_code(task->process);
}

void prober_see_plan(struct process *process, const struct binary *binary, bool is_first)
{
	vec_each(mapping, &process->space.mappings)
		if (is_first && mapping->binary == binary)
			process_list_mapping(process, mapping, clock_now());
	prober_forget_places(process);
	publish_code(process);
}

/* A server that forks would pay for all those links in each child, so it gets an outline. */
static void spare_child(const struct process *process, struct binary *binary)
{
	struct probed_binary *own = probed_binary(binary);

	if (own->is_outlined || !binary->is_program || own->groups.count <= MOST_INHERITED_GROUPS ||
	    !selection_allows_outline(process->binaries->selection))
		return;
	own->is_outlined = true;
	own->admitted = 0;
}

int prober_inherit(struct process *process, const struct process *parent, uint64_t time)
{
	uint64_t start = clock_now();
	int status = 0;

	process_inherit(process, parent, time);
	probed_process(process)->lost_probes = probed_process(parent)->lost_probes;
	probed_process(process)->generation_offset =
		probed_process(parent)->generation_offset + 1 + process->id % 32;
	publish_code(process);
	vec_each(mapping, &process->space.mappings) {
		if (!mapping->binary)
			continue;
		spare_child(process, mapping->binary);
		status = process_attach(process, mapping->binary) ?: status;
	}
	prober_of(process)->linking_time += clock_now() - start;
	prober_of(process)->forks++;
	return status;
}

static void forget_code(struct process *process)
{
	withdraw_answers(process);
	bpf_session_set_code(prober_of(process)->bpf, process->id, NULL, NULL);
}

/* With a new leader the probes go too, since they belong to a thread that is gone. */
void prober_exec(struct process *process, bool has_new_leader)
{
	struct probed_process *own = probed_process(process);

	process_exec(process);
	forget_code(process);
	own->is_modified = false;
	own->lost_probes = NULL;
	for (size_t i = own->attachments.count; i--;) { /* see process_is_unarmed() */
		if (!probed_binary(own->attachments.items[i].binary)->is_outlined)
			continue;
		attachment_free(&own->attachments.items[i]);
		vec_remove(&own->attachments, &own->attachments.items[i]);
	}
	if (!has_new_leader)
		return;
	vec_each(attachment, &own->attachments)
		attachment_free(attachment);
	own->attachments.count = 0;
	async_close_wait(); /* or they would be hit along with the new ones */
}

void prober_follow(struct task *task)
{
	struct tasks *tasks = prober_of(task->process)->tasks;

	probed_task(task)->followed_since = clock_now();
	if (sources_follow(&tasks->sources, task->visible_id, false))
		tasks_warn(tasks, "%s", failure());
}

void prober_attach_everywhere(struct prober *prober, struct binary *binary)
{
	struct attachment *everywhere = probed_binary(binary)->everywhere;
	int status = everywhere ? attachment_add_all(everywhere) : 0;

	table_each(slot, &prober->tasks->processes) {
		int own = process_attachment(slot->value, binary) ?
				  process_attach(slot->value, binary) :
				  0;

		status = own && own != -ESRCH ? own : status;
	}
	if (!status)
		return;
	tasks_warn(prober->tasks, "%s", failure());
	probed_binary(binary)->admitted = SIZE_MAX;
}

void prober_arm(struct prober *prober, struct binary *program)
{
	uint64_t start = clock_now();

	probed_binary(program)->is_unarmed = false;
	vec_each(binary, &prober->tasks->binaries->all)
		prober_attach_everywhere(prober, *binary);
	prober->linking_time += clock_now() - start;
}

void prober_disarm(struct prober *prober, struct binary *program)
{
	probed_binary(program)->is_unarmed = true;
	table_each(slot, &prober->tasks->processes) {
		if (!process_attachment(slot->value, program))
			continue;
		vec_each(attachment, &probed_process(slot->value)->attachments) {
			attachment_free(attachment);
			attachment->extras = 0;
		}
		prober_forget_places(slot->value);
	}
}

void prober_await_snapshot(struct task *task)
{
	if (probed_task(task)->awaits_snapshot || !task_is_traced(task) ||
	    probed_process(task->process)->lost_probes)
		return;
	probed_task(task)->awaits_snapshot = true;
	bpf_session_request_snapshot(prober_of(task->process)->bpf, task->id, true);
}

void prober_stop_awaiting(struct task *task)
{
	if (probed_task(task)->awaits_snapshot)
		bpf_session_request_snapshot(prober_of(task->process)->bpf, task->id, false);
	probed_task(task)->awaits_snapshot = false;
}

void prober_end_events(struct task *task)
{
	prober_stop_awaiting(task);
	vec_free(&probed_task(task)->stacks.signatures);
}

bool prober_any_leaderless(const struct prober *prober)
{
	table_each(slot, &prober->tasks->processes)
		if (((struct process *)slot->value)->leaderless)
			return true;
	return false;
}

/*
 * When a link is closed, the kernel takes its breakpoints from every process that no other link
 * claims, and a link knows its process by the first thread's memory. So a process without that
 * thread keeps its probes only as long as the others' links stay open.
 */
void prober_end_process(struct process *process)
{
	struct probed_process *own = probed_process(process);
	struct prober *prober = prober_of(process);

	forget_code(process);
	vec_append(&prober->retired, own->attachments.items, own->attachments.count);
	vec_free(&own->attachments);
	if (prober->retired.count < MOST_RETIRED && prober_any_leaderless(prober))
		return;
	table_each(slot, &prober->tasks->by_id)
		if (((struct task *)slot->value)->process->leaderless)
			tasks_mark_gap(prober->tasks, slot->value, LOST_WITH_LEADER);
	vec_each(attachment, &prober->retired)
		attachment_free(attachment);
	vec_free(&prober->retired);
}
