/* Stands in for an engine: takes the records late, and changes the plan as the budget would. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/replay/simulator/simulator.h"
#include "user/record/frames/returns.h"
#include "user/record/tasks/lifecycle.h"

static struct tasks *const tasks = &simulation.recorder.tasks;

static struct thread *thread_of(uint32_t id)
{
	vec_each(thread, &simulation.threads)
		if ((*thread)->id == id)
			return *thread;
	abort();
}

static void keep_event(void *context __attribute__((unused)), uint32_t task,
		       const struct event *event)
{
	struct thread *thread = thread_of(simulation.recorder.catalog.tasks.items[task].id);

	if (event->kind == EVENT_TOPIC_INSTANT || simulation.fault)
		return;
	simulation.fault = check_event(thread, event);
	simulation.faulty = thread;
	vec_push(&thread->shown, *event);
}

/* One return address in two can take a probe. The process may have execed since. */
static void cover(struct address_space *space, uint64_t address)
{
	struct true_process *process = thread_of(((struct process *)space)->id)->process;
	struct return_place *place = returns_place(space, address);

	if (!place->binary || address & 0x10 || simulation.method != PLANNED_PROBES)
		return;
	place->covered_since = table_get(&process->late_probes, address) ? 0 : simulation.time;
	place->late_probe = place->address + 2;
	table_put(&process->late_probes, address, process);
}

static void probe_exits(struct address_space *space, struct binary *binary, uint32_t function)
{
	table_put(&space->own_exits, binary->first_function + function, space);
}

static void read_switches(void *source __attribute__((unused)), side_queue *queue)
{
	for (size_t i = 0, first = choose(2); i < ARRAY_SIZE(simulation.processors); i++) {
		side_queue *own = &simulation.processors[i ^ first];

		vec_append(queue, own->items, own->count);
		own->count = 0;
	}
}

static void close_switches(void *source __attribute__((unused)))
{
	for (size_t i = 0; i < ARRAY_SIZE(simulation.processors); i++)
		vec_free(&simulation.processors[i]);
}

static void begin_program(struct task *task)
{
	lifecycle_name_program(tasks, task, "/program", NULL);
	process_exec(task->process);
	code_load(task->process);
}

void delivery_begin(struct thread *first)
{
	static const struct return_prober prober = { cover, probe_exits };
	static const struct instrumenter with_hooks, with_probes = { .return_prober = &prober };
	static const struct source_type switches = { .read = read_switches,
						     .close = close_switches };
	struct recorder *recorder = &simulation.recorder;
	struct task *task;

	simulation.selection.filter = &simulation.filter;
	recorder->binaries = (struct binaries){ &simulation.selection, &recorder->catalog };
	binaries_init(&recorder->binaries, simulation.method == HOOKS ? &with_hooks : &with_probes);
	code_create();
	simulation.output = memfd_create("recording", MFD_CLOEXEC);
	*tasks = (struct tasks){
		&recorder->binaries,
		filter_create(&simulation.filter, &recorder->catalog, DEMANGLE_SIMPLE),
		writer_create(simulation.output, &recorder->catalog), .started = true
	};
	vec_push(&tasks->observers, { .put = keep_event });
	vec_push(&tasks->sources.open, { &switches });
	task = tasks_add(tasks, first->id, first->id, (pid_t)first->id);
	tasks_begin_events(tasks, task, simulation.time, 0);
	begin_program(task);
}

static void take_fork(struct task *parent, struct thread *thread, uint64_t time)
{
	struct task *child = tasks_add(tasks, thread->id, thread->process->id, (pid_t)thread->id);

	lifecycle_fork(tasks, parent, child, time);
	if (child->process == parent->process)
		return;
	process_inherit(child->process, parent->process, time);
	check_fork(thread);
	lifecycle_inherit_frames(child, parent);
}

/* The hits of a function that has been dropped since are ignored, as the engine does. */
static void take_input(struct task *task, struct simulated_record *record)
{
	struct input *input = &record->input;

	if (input->kind == INPUT_HIT &&
	    input->site.flags & (SITE_ENTRY | SITE_RETURN | SITE_LEAVES) &&
	    code_plan(input->site.function)->dropped) {
		if (record->spans)
			record->thread->spans.items[record->first_span].is_entry_lost = true;
		input->kind = INPUT_IGNORED_HIT;
	}
	input->data = record->words;
	input->size = input->kind == INPUT_HIT ? input->site.words * sizeof(*record->words) :
						 sizeof(record->words);
	if (input->kind == INPUT_LOSS && simulation.method == HOOKS) /* such a count has no time */
		input->time = 0;
	vec_push(&record->thread->inputs, *input);
	task_take(task, input);
	if (input->kind == INPUT_SIGNAL)
		lifecycle_signal(tasks, task, input->time, input->trap.signal, true);
}

void delivery_take(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct simulated_record *record = &simulation.ring.items[i];
		struct task *task = tasks_find(tasks, record->thread->id);
		uint64_t time = record->input.time;

		recorder_take_sources(&simulation.recorder, time);
		if (record->type == SIMULATED_INPUT) {
			take_input(task, record);
		} else if (record->type == SIMULATED_FORK) {
			take_fork(task, record->child, time);
		} else if (record->type == SIMULATED_EXEC) {
			lifecycle_exec(task, time);
			begin_program(task);
		} else {
			lifecycle_exit(tasks, task, time, record->input.sp, 0);
		}
	}
	simulation.ring.count -= count;
	if (count)
		memmove(simulation.ring.items, simulation.ring.items + count,
			simulation.ring.count * sizeof(*simulation.ring.items));
}

/* The thread waits at a function's entry until its return has a probe. */
void delivery_hold(struct thread *thread, uint64_t return_address, uint32_t function)
{
	struct address_space *space;
	struct return_place *place;

	delivery_take(simulation.ring.count);
	space = tasks_find(tasks, thread->id)->track.space;
	place = returns_watch(space, return_address, simulation.program, function);
	if (!place->has_calls && place->covered_since != NEVER)
		place->covered_since = 0;
}

/* A window closes at once, and opens at a point that the ring has passed. */
static void toggle(struct planned_function *function)
{
	if (function->dropped)
		delivery_take(simulation.ring.count);
	else
		function->pauses++;
	function->dropped = !function->dropped;
}

/* Pauses or resumes a function. Or a return loses its probe, likewise behind the ring. */
void delivery_change_plan(void)
{
	uint32_t function = 1 + choose(FUNCTIONS - 1);

	if (simulation.method == SEPARABLE_PROBES && function > ROOTS && one_in(2)) {
		toggle(&simulation.program->plan->functions[function]);
	} else {
		delivery_take(simulation.ring.count);
		code_call(function, 1 + choose(CALLS - 1))->flags &= ~RETURN_COVERED;
	}
	table_each(slot, &tasks->processes)
		process_forget_places(slot->value);
	table_each(slot, &tasks->by_id)
		task_input(slot->value, INPUT_PROBES_REMOVED);
}

void delivery_end(void)
{
	delivery_take(simulation.ring.count);
	lifecycle_end_all(tasks);
	sources_close(&tasks->sources);
	if (writer_finish(tasks->writer))
		abort();
	close(simulation.output);
	filter_free(tasks->filter);
	vec_free(&tasks->observers);
	vec_free(&simulation.ring);
}
