#include "user/record/bpf/holds.h"

#include "user/base/clock.h"

/* A parent in vfork cannot stop, and so be let go, until its child has gone on. */
#define LONGEST_WAIT (100 * MILLISECOND)

static void answer_return(struct holds *holds, struct task *task, const struct probe *probe,
			  uint64_t address)
{
	struct binary *binary = probe->binary;
	uint32_t function =
		probe->site.flags & SITE_ENTRY ? probe->site.function : probe->site.callee;

	/* Code that was generated, or loaded without the dynamic loader. */
	if (!process_mapping(task->process, address))
		tasks_scan(holds->tasks, task);
	returns_answer(task->process, address, binary, function);
}

static void let_go_of_process(struct holds *holds, const struct process *process)
{
	table_each(slot, &holds->tasks->by_id) {
		const struct task *task = slot->value;

		if (task->process == process)
			stops_let_go(holds->stops, task->visible_id);
	}
}

static const char late_libraries[] = "libraries changed while the recorder was not running";
static const char unheld_libraries[] = "libraries changed; a new one runs on before it is probed";

void holds_handle(struct holds *holds, struct task *task, const struct hold_record *record)
{
	const struct probe *probe = binaries_probe(holds->tasks->binaries, record->site);
	uint8_t role = probe->role;

	if (role < ROLE_LOADER) {
		answer_return(holds, task, probe, record->question.return_address);
		return;
	}
	if (role == ROLE_LOADER) {
		task_advance(task, record->head.time);
		tasks_scan(holds->tasks, task);
		if (!record->waiting && selection_spans_modules(holds->tasks->binaries->selection))
			tasks_mark_gap(holds->tasks, task,
				       holds->tasks->attaches ? unheld_libraries : late_libraries);
	} else if (role == ROLE_PTRACE) {
		stops_let_go_all(holds->stops);
	} else if (process_checks_leaks(task->process)) {
		let_go_of_process(holds, task->process);
	}
	if (!record->waiting)
		return;
	vec_push(&holds->waiters, { record->question, task->visible_id,
				    role == ROLE_LOADER ? 0 : clock_now() + LONGEST_WAIT });
	holds_check(holds);
}

void holds_check(struct holds *holds)
{
	size_t excused = 0;

	/* A waiter itself stops as soon as it is released, before its next instruction. */
	vec_each(waiter, &holds->waiters)
		excused += stops_is_leaving(holds->stops, waiter->task);
	for (size_t i = holds->waiters.count; i--;) {
		struct waiter *waiter = &holds->waiters.items[i];

		if (holds->stops->leaving > excused && clock_now() < waiter->deadline)
			continue;
		kernel_answer(holds->tasks->kernel, waiter->question);
		vec_remove(&holds->waiters, waiter);
	}
}

void holds_resume(struct holds *holds, struct task *task, const struct resume_record *record)
{
	const struct probe *probe = binaries_probe(holds->tasks->binaries, record->site);

	task->unpaid += record->waited;
	if (record->parking_signal) {
		uint64_t now = clock_now();

		/* Its hit was stamped before the stop, but what that begins has yet to run. */
		task->unpaid += now - record->head.time;
		task_advance(task, now);
		stops_expect(holds->stops, task->visible_id, record->parking_signal);
	}
	if (probe && probe->role == ROLE_LOADER && !record->answered &&
	    selection_spans_modules(holds->tasks->binaries->selection))
		tasks_mark_gap(holds->tasks, task, late_libraries);
}
