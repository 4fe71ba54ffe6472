#include "user/record/engines/bpf/target_processes.h"

#include <errno.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"

/* Cleaning takes at most one part in so many of the time. */
#define CLEANING_SHARE 50
#define CLEANING_PERIOD (200 * MILLISECOND)

void target_processes_update(struct prober *prober, const struct target *target)
{
	index_vec ids = process_set_list(&target->processes);

	vec_each(id, &ids)
		bpf_session_add_process(prober->bpf, *id);
	vec_free(&ids);
}

/* A process with patched code is left without probes, and has had its notice. */
int target_processes_settle(struct prober *prober, struct target *target)
{
	index_vec found = { 0 };
	pid_t modified = 0;

	/* From here on forks are followed, and a listed id may come to be a stranger's. */
	prober->shared->target_kind = TARGET_NONE;
	table_each(slot, &prober->tasks->processes) {
		const struct process *process = slot->value;

		if (probed_process(process)->is_modified)
			modified = process->visible_id;
		else
			vec_push(&found, process->visible_id);
	}
	if (!found.count && modified)
		return fail(
			EBUSY,
			"cannot attach to process %d: probes would break code that the mcount engine or another tool has patched; restart it, or sample it with --engine=none --sample -p",
			modified);
	if (!found.count)
		return process_set_fail_as_ended(&target->processes);
	target->description = process_set_describe(&target->processes, &found);
	vec_free(&found);
	return 0;
}

/*
 * A child is born with its parent's breakpoints, and would pay for each hit, outside the budget.
 * Closing a link takes them out of every process that no other link claims; so the parent gets new
 * links. A process without its first thread cannot claim any.
 */
void target_processes_clean_children(struct prober *prober, struct left_children *children)
{
	uint64_t start = clock_now();

	if (children->cleaned == prober->shared->left_children || start < children->due ||
	    prober_any_leaderless(prober))
		return;
	children->cleaned = prober->shared->left_children;
	prober->probes.generation++;
	table_each(slot, &prober->tasks->processes)
		vec_each(attachment, &probed_process(slot->value)->attachments)
			attachment_renew_all(attachment);
	children->due = start + MAX(CLEANING_PERIOD, (clock_now() - start) * CLEANING_SHARE);
}
