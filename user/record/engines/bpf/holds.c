#include "user/record/engines/bpf/holds.h"

#include "user/base/clock.h"
#include "user/record/engines/bpf/late_probes.h"
#include "user/record/engines/bpf/lost_probes.h"
#include "user/record/engines/bpf/task_changes.h"

/* A tracee may be long in getting to its stop, as in an exec. */
#define LONGEST_WAIT (10 * SECOND)

static const char late_libraries[] = "libraries changed while the recorder was not running";
static const char unheld_libraries[] = "libraries changed; a new one runs on before it is probed";

static struct hold_key key_of(const struct hold_record *record)
{
	return (struct hold_key){ record->head.task, record->head.time };
}

static bool release(struct holds *holds, const struct hold_record *record)
{
	return record->is_held && parking_release(holds->parking, key_of(record));
}

static void answer_return(struct task *task, const struct probe *probe, uint64_t address)
{
	struct binary *binary = probe->binary;
	uint32_t function =
		probe->site.flags & SITE_ENTRY ? probe->site.function : probe->site.callee;

	/* Code that was generated, or loaded without the dynamic loader. */
	if (!space_mapping(&task->process->space, address))
		prober_scan(task);
	late_probes_answer(task->process, address, binary, function);
}

static void see_libraries(struct holds *holds, struct task *task, const struct hold_record *record)
{
	struct prober *prober = holds->prober;

	task_input(task, INPUT_TIME, record->head.time);
	prober_scan(task);
	if (!release(holds, record) && selection_spans_modules(prober->tasks->binaries->selection))
		tasks_mark_gap(prober->tasks, task,
			       prober->attaches ? unheld_libraries : late_libraries);
}

/* A task can have only one tracer, so from now on none is parked unless the recorder is stuck. */
static void yield_ptrace(struct holds *holds, const struct hold_record *record)
{
	holds->prober->shared->may_park = false;
	vec_push(&holds->waiters, { key_of(record), clock_now() + LONGEST_WAIT });
	holds_check(holds);
}

void holds_handle(struct holds *holds, struct task *task, const struct hold_record *record)
{
	const struct probe *probe = probes_get(&holds->prober->probes, record->site);
	struct hold_record call = *record;

	if (!task || !probe) {
		release(holds, record);
	} else if (probe->role == ROLE_LOADER) {
		see_libraries(holds, task, record);
	} else if (probe->role != ROLE_SYSTEM_CALL) {
		answer_return(task, probe, record->arguments[0]);
		release(holds, record);
	} else if (record->call == WATCH_START) {
		prober_scan(task);
		release(holds, record);
	} else if (record->call == WATCH_PTRACE) {
		yield_ptrace(holds, record);
	} else {
		call.is_held = parking_holds(holds->parking, key_of(record));
		lost_probes_see_call(holds->prober, task, &call);
		release(holds, record);
	}
}

void holds_take_change(struct holds *holds, const struct task_record *record)
{
	task_changes_take(holds->prober, record);
	if (record->held)
		parking_release_new_task(holds->parking, (pid_t)record->visible_id);
}

void holds_check(struct holds *holds)
{
	size_t parked_waiters = 0;
	bool is_clear;

	if (!holds->waiters.count)
		return;
	vec_each(waiter, &holds->waiters) /* it may have been parked itself */
		parked_waiters += !bpf_session_holds(holds->prober->bpf, waiter->key);
	is_clear = parking_count(holds->parking) <= parked_waiters;
	holds->prober->shared->has_yielded_ptrace = is_clear;
	for (size_t i = holds->waiters.count; i--;) {
		struct waiter *waiter = &holds->waiters.items[i];

		if (!is_clear && clock_now() < waiter->deadline)
			continue;
		parking_release(holds->parking, waiter->key);
		vec_remove(&holds->waiters, waiter);
	}
}

void holds_free(struct holds *holds)
{
	parking_free(holds->parking);
	vec_free(&holds->waiters);
}
