/* The recorder's main loop: from the program's launch to the end of its last task. */
#include "user/record/session/record.h"

#include <errno.h>
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/model/waits/wait_coverage.h"
#include "user/record/engines/bpf/bpf_engine.h"
#include "user/record/engines/bpf/capacity.h"
#include "user/record/engines/engine.h"
#include "user/record/engines/mcount/pool.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/facts.h"
#include "user/record/host/loader.h"
#include "user/record/session/drop_warnings.h"
#include "user/record/session/engine_choice.h"
#include "user/record/session/hint_properties.h"
#include "user/record/session/program.h"
#include "user/record/session/saving.h"
#include "user/record/session/summary.h"
#include "user/record/sources/ftrace/graph_source.h"
#include "user/record/sources/samples/sampler.h"
#include "user/record/sources/tracepoints/kernel_events.h"
#include "user/record/sources/usdt/usdt_source.h"
#include "user/record/tasks/lifecycle.h"
#include "user/store/event_values/unwinds.h"

#define FLUSH_PERIOD (500 * MILLISECOND)

/* Why the bpf engine was given up, before anything was launched or written. */
enum fallback {
	FALLBACK_NONE,
	FALLBACK_REFUSED,
	FALLBACK_SINGLE_PROBES,
	FALLBACK_LARGE_PLAN,
};

struct run {
	struct recorder recorder;
	const struct record_request *request;
	void *engine;
	struct saving *saving;
	uint64_t start; /* of the tracing */
	struct writer_tally tally; /* zero unless it is to be told */
	enum fallback fallback;
	bool is_caught_up;
	bool should_stop; /* by an observer, by the clock, or as nothing more can be kept */
};

/* Notes which exceptions the trace will not mark, given the options. */
static void note_unmarked(const struct selection *selection, struct catalog *catalog)
{
	if (selection->lifecycle_only)
		return;
	if (selection->style == PROBES_CLASSIC)
		catalog_add_fact(catalog, UNMARKED_FACT,
				 "exceptions, which --probes=classic does not follow");
	else if (selection->estimates_returns)
		catalog_add_fact(catalog, UNMARKED_FACT,
				 "the calls that exceptions unwind, since -e sees no ends");
}

static int open_sources(struct recorder *recorder)
{
	static const struct source_type *const types[] = { &graph_source, &kernel_event_source,
							   &usdt_source, &sample_source };
	int status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(types) && !status; i++) {
		void *state = NULL;

		status = types[i]->open(&recorder->tasks, recorder->bpf, &state);
		if (state)
			vec_push(&recorder->tasks.sources.open, { types[i], state });
	}
	return status;
}

static int begin_observers(struct run *run)
{
	vec_each(observer, &run->request->observers) {
		int status = observer->begin(observer->context, &run->recorder.catalog);

		if (status)
			return status;
		vec_push(&run->recorder.tasks.observers, *observer);
	}
	return 0;
}

static void apply_filter_change(struct recorder *recorder, struct filter_change *filter_change)
{
	uint64_t now = clock_now();

	filter_reconsider(recorder->tasks.filter);
	filter_switch(recorder->tasks.filter, now, filter_change->turn);
	table_each(slot, &recorder->tasks.by_id) {
		struct task *task = slot->value;

		if (!task_is_traced(task))
			continue;
		task_input(task, INPUT_FLUSH);
		task_filter_reconsider(task->track.filter);
	}
	catalog_add_fact(&recorder->catalog, "filter change", "at %llu.%09llu, %s", now / SECOND,
			 now % SECOND, filter_change->description);
	free(filter_change->description);
	filter_change->description = NULL;
}

static void tick_observers(struct run *run, uint64_t settled)
{
	vec_each(observer, &run->recorder.tasks.observers)
		if (observer->tick && !observer->tick(observer->context, settled))
			run->should_stop = true;
	if (run->request->filter_change && run->request->filter_change->description)
		apply_filter_change(&run->recorder, run->request->filter_change);
}

static int create_engine(struct run *run)
{
	int status = run->recorder.engine->create(&run->recorder, &run->engine);

	if (status && run->recorder.engine == &bpf_engine) {
		kernel_note_uprobe_failure(status);
		setrlimit(RLIMIT_NOFILE, &run->recorder.inheritance.files);
		run->fallback = FALLBACK_REFUSED;
	}
	return status;
}

static int prepare(struct run *run)
{
	struct recorder *recorder = &run->recorder;
	struct selection *selection = run->request->selection;
	const struct module *module = recorder->program ? recorder->program->module : NULL;
	int status;

	getrlimit(RLIMIT_NOFILE, &recorder->inheritance.files);
	recorder->inheritance.environment = environ;
	recorder->inheritance.fixes_addresses = run->request->fixes_addresses;
	facts_note_start(&recorder->catalog, run->request->command_line,
			 module ? module->path : recorder->target.path,
			 module ? module->build_id : NULL);
	if (selection->max_overhead)
		catalog_add_fact(&recorder->catalog, "max overhead", "%g%%",
				 100 * selection->max_overhead);
	catalog_add_fact(&recorder->catalog, "pattern", "%s",
			 matching_names[selection->filter->matching]);
	catalog_add_fact(&recorder->catalog, "engine", "%s", engine_names[selection->engine]);
	if (selection->engine == ENGINE_NONE)
		catalog_add_number(&recorder->catalog, PROPERTY_NO_ENGINE, true);
	if (selection->estimates_returns)
		catalog_add_fact(&recorder->catalog, "returns", "estimated");
	note_unmarked(selection, &recorder->catalog);
	hint_properties_add_target(recorder, run->request->command, run->request->duration);
	status = create_engine(run) ?: open_sources(recorder) ?: begin_observers(run);
	if (status)
		return status;
	wait_coverage_record(&recorder->catalog, selection->filter, recorder->bpf);
	recorder->tasks.filter =
		filter_create(selection->filter, &recorder->catalog, selection->demangling);
	status = saving_begin(recorder, run->request->storage, run->request->destination,
			      run->request->stores_sources, &run->saving);
	if (!status && run->request->tells_totals)
		writer_keep_tally(recorder->tasks.writer, &run->tally);
	return status;
}

static bool is_over(struct run *run)
{
	if (run->recorder.tasks.started &&
	    (run->should_stop ||
	     (filter_has_finished(run->recorder.tasks.filter) && run->is_caught_up)))
		return true;
	return run->recorder.child.has_ended &&
	       (run->recorder.relay.end_requested || !run->recorder.engine->has_tasks(run->engine));
}

static bool has_lasted(struct run *run)
{
	if (!run->start && run->recorder.tasks.started)
		run->start = clock_now();
	if (!run->start || !run->request->duration ||
	    clock_now() - run->start < run->request->duration)
		return false;
	if (!run->recorder.child.has_ended)
		notice("the --duration is over; the program runs on untraced");
	return true;
}

static void follow(struct run *run)
{
	uint64_t flushed = clock_now(), settled = 0;
	struct drop_warnings warnings = { 0 };

	for (bool idle = true; !is_over(run);) {
		uint64_t now = clock_now();

		idle = run->recorder.engine->work(run->engine, idle);
		run->is_caught_up = idle;
		settled = idle ? now : settled;
		tick_observers(run, settled);
		drop_warnings_report(&warnings, &run->recorder.tasks, run->request->storage);
		run->should_stop |= has_lasted(run);
		run->should_stop |= !saving_work(run->saving, settled);
		if (clock_now() - flushed < FLUSH_PERIOD)
			continue;
		tasks_flush(&run->recorder.tasks, idle ? now : 0);
		writer_flush(run->recorder.tasks.writer);
		flushed = clock_now();
	}
	drop_warnings_free(&warnings);
	if (run->recorder.bpf)
		bpf_session_report_losses(run->recorder.bpf);
	run->recorder.engine->stop(run->engine);
	if (run->recorder.bpf && bpf_session_state(run->recorder.bpf)->lost_signals)
		catalog_add_fact(&run->recorder.catalog, "lifecycle", "%llu signals were lost",
				 bpf_session_state(run->recorder.bpf)->lost_signals);
}

static void end_tasks(struct tasks *tasks)
{
	tasks_flush(tasks, clock_now());
	lifecycle_end_all(tasks);
	sources_close(&tasks->sources);
	writer_flush(tasks->writer);
}

static int record_target(struct run *run)
{
	struct recorder *recorder = &run->recorder;
	int status = run->recorder.engine->start(run->engine);

	if (status)
		return status;
	catalog_add_fact(&recorder->catalog, "attached to", "%s", recorder->target.description);
	recorder->child.has_ended = true; /* there is none, so signals are for uktrace */
	follow(run);
	if (!recorder->tasks.started)
		return fail(ESRCH, "%s before its probes were in, so nothing was recorded",
			    recorder->relay.end_requested ? "the tracing was ended" :
							    "the process ended");
	end_tasks(&recorder->tasks);
	facts_note_elapsed(&recorder->catalog, clock_now() - run->start);
	summary_report(&recorder->tasks);
	return 0;
}

static int exit_status_of(int wait_status)
{
	if (WIFEXITED(wait_status))
		return WEXITSTATUS(wait_status);
	return WTERMSIG(wait_status) == SIGINT ? EXIT_BY_SIGINT : 128 + WTERMSIG(wait_status);
}

static int record_launched(struct run *run, int *exit_status)
{
	struct recorder *recorder = &run->recorder;
	uint64_t start = clock_now();
	int status;

	if (recorder->bpf)
		bpf_session_state(recorder->bpf)->launching = 1;
	status = launch_prepare(&recorder->launch, recorder->path, run->request->command,
				&recorder->inheritance);
	recorder->child.pid = recorder->launch.pid;
	status = status ?: recorder->engine->start(run->engine);
	status = status ?: sources_follow(&recorder->tasks.sources, recorder->launch.pid, true);
	if (status)
		return status;
	relay_catch_up(&recorder->relay, recorder->launch.pid);
	launch_release(&recorder->launch);
	follow(run);
	if (!recorder->tasks.started) {
		if (WIFSIGNALED(recorder->child.wait_status))
			*exit_status = exit_status_of(recorder->child.wait_status);
		return launch_failure(&recorder->launch, recorder->path);
	}
	end_tasks(&recorder->tasks);
	while (!recorder->child.has_ended) { /* after the finish action */
		recorder_wait(recorder, -1, FLUSH_PERIOD);
		saving_work(run->saving, clock_now());
	}
	status = recorder->child.wait_status;
	*exit_status = exit_status_of(status);
	facts_note_end(&recorder->catalog, status, &recorder->child.usage, recorder->launch.copied,
		       clock_now() - start);
	if (run->request->prints_times)
		summary_print_times(&recorder->child.usage, clock_now() - start);
	summary_report(&recorder->tasks);
	return 0;
}

static int finish(struct run *run, int status)
{
	struct tasks *tasks = &run->recorder.tasks;
	char *reason = text_copy(failure());
	int written;

	launch_close(&run->recorder.launch);
	lifecycle_end_all(tasks);
	sources_close(&tasks->sources);
	vec_each(observer, &tasks->observers)
		observer->end(observer->context);
	vec_free(&tasks->observers);
	written = saving_finish(run->saving);
	filter_free(tasks->filter);
	if (run->engine)
		run->recorder.engine->destroy(run->engine);
	status = status ? fail(-status, "%s", reason) : written;
	if (!status && run->tally.bytes)
		summary_report_totals(tasks, &run->tally);
	free(reason);
	return status;
}

static size_t count_traced(const struct binary *program)
{
	size_t count = 0;

	for (uint32_t i = 0; program->plan && i < program->module->own_count; i++)
		count += program->plan->functions[i].entry != ENTRY_NONE;
	return count;
}

static int check_capacity(struct run *run, bool may_choose)
{
	const struct binary *program = run->recorder.program;

	if (run->recorder.engine != &bpf_engine || !program)
		return 0;
	if (may_choose && !run->recorder.target.kind && !run->request->selection->lifecycle_only &&
	    engine_gives_way(run->request->selection, program->module, count_traced(program))) {
		run->fallback = FALLBACK_LARGE_PLAN;
		return -E2BIG;
	}
	if (!may_choose || run->recorder.target.kind || !capacity_is_slow(program) ||
	    loader_preload_obstacle(program->module) ||
	    pool_lacks_runtime(run->request->selection->runtime_folder))
		return capacity_check(program);
	run->fallback = FALLBACK_SINGLE_PROBES;
	return -E2BIG;
}

/* *setback is that of the attempt before, and then this one's. */
static int attempt(const struct record_request *request, int *exit_status, bool may_choose,
		   enum fallback *fallback)
{
	struct run run = { .request = request };
	struct recorder *recorder = &run.recorder;
	int status = program_open(recorder, request->selection, request->command) ?:
			     check_capacity(&run, may_choose);

	*exit_status = -1;
	if (*fallback == FALLBACK_SINGLE_PROBES)
		catalog_add_fact(
			&recorder->catalog, "note",
			"the mcount engine was chosen, since the kernel has no uprobe_multi links");
	if (!status) {
		status = relay_open(&recorder->relay, &recorder->inheritance);
		status = status ?: prepare(&run);
		if (!status)
			status = recorder->target.kind ? record_target(&run) :
							 record_launched(&run, exit_status);
		status = finish(&run, status);
		relay_close(&recorder->relay, &recorder->inheritance);
		if (!recorder->target.kind &&
		    relay_owes_interrupt(&recorder->relay, &recorder->inheritance))
			*exit_status = EXIT_BY_SIGINT;
	}
	program_close(recorder);
	*fallback = run.fallback;
	return status;
}

/* Only loading shows whether the kernel takes the BPF programs; a refusal means a retry. */
int record_program(const struct record_request *request, int *exit_status)
{
	struct selection *selection = request->selection;
	bool may_choose = selection->engine == ENGINE_AUTO && selection->style == PROBES_PLANNED;
	enum fallback fallback = FALLBACK_NONE;
	int status = attempt(request, exit_status, may_choose, &fallback);

	if (!fallback || !may_choose)
		return status;
	selection->engine = fallback == FALLBACK_REFUSED ? ENGINE_AUTO : ENGINE_MCOUNT;
	return attempt(request, exit_status, false, &fallback);
}
