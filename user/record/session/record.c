/* The recorder's main loop: from the program's launch to the end of its last task. */
#include "user/record/session/record.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/model/waits/wait_coverage.h"
#include "user/record/engines/bpf/capacity.h"
#include "user/record/engines/engine.h"
#include "user/record/frames/unwinds.h"
#include "user/record/host/facts.h"
#include "user/record/session/drop_warnings.h"
#include "user/record/session/lifecycle_only.h"
#include "user/record/session/program.h"
#include "user/record/session/saving.h"
#include "user/record/session/summary.h"

#define FLUSH_PERIOD (500 * MILLISECOND)
#define RELAY_PERIOD (5 * MILLISECOND)

struct run {
	struct recorder recorder;
	const struct record_request *request;
	const struct engine_type *type;
	void *engine;
	struct saving *saving;
	uint64_t start; /* of the tracing */
	struct writer_tally tally; /* zero unless it is to be told */
	bool lacks_bpf; /* the engine did not start, so nothing was launched or written */
	bool is_caught_up;
	bool is_dismissed; /* by an observer, by the clock, or as nothing more can be kept */
};

void recorder_wait(struct recorder *recorder, int fd, uint64_t longest)
{
	struct pollfd sources[] = { { recorder->relay.fd, POLLIN }, { fd, POLLIN } };
	uint64_t wait = recorder->relay.waiting && longest > RELAY_PERIOD ? RELAY_PERIOD : longest;

	ppoll(sources, ARRAY_SIZE(sources), &(struct timespec){ 0, (long)wait }, NULL);
	if (!sources[0].revents && !recorder->relay.waiting)
		return;
	relay_receive(&recorder->relay);
	child_update(&recorder->child);
	relay_run(&recorder->relay, &recorder->child);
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

static void follow_steering(struct recorder *recorder, struct steering *steering)
{
	uint64_t now = clock_now();

	filter_reconsider(recorder->tasks.filter);
	filter_switch(recorder->tasks.filter, now, steering->turn);
	table_each(slot, &recorder->tasks.by_id) {
		struct task *task = slot->value;

		if (!task->sink.put)
			continue;
		task_release_held(task);
		task_filter_reconsider(task->filter);
	}
	catalog_add_fact(&recorder->catalog, "filter change", "at %llu.%09llu, %s", now / SECOND,
			 now % SECOND, steering->change);
	free(steering->change);
	steering->change = NULL;
}

static void tick_observers(struct run *run, uint64_t settled)
{
	vec_each(observer, &run->recorder.tasks.observers)
		if (observer->tick && !observer->tick(observer->context, settled))
			run->is_dismissed = true;
	if (run->request->steering && run->request->steering->change)
		follow_steering(&run->recorder, run->request->steering);
}

static void end_observers(struct run *run)
{
	vec_each(observer, &run->recorder.tasks.observers)
		observer->end(observer->context);
	vec_free(&run->recorder.tasks.observers);
}

static const struct engine_type *engine_type_of(const struct selection *selection)
{
	if (selection->engine == ENGINE_NONE)
		return selection->lifecycle_only ? &perf_engine : &no_engine;
	return selection->engine == ENGINE_MCOUNT ? &mcount_engine : &bpf_engine;
}

static int create_engine(struct run *run)
{
	int status = run->type->create(&run->recorder, &run->engine);

	if (status && run->type == &bpf_engine) {
		kernel_note_engine_failure(status);
		setrlimit(RLIMIT_NOFILE, &run->recorder.inheritance.files);
		run->lacks_bpf = true;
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
	if (recorder->target.kind)
		catalog_add_fact(&recorder->catalog, "attached to", "%s",
				 recorder->target.description);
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
	unwinds_note_limits(selection, &recorder->catalog);
	run->type = engine_type_of(selection);
	status = create_engine(run)					  ?:
			 sources_open(&recorder->tasks.sources, recorder) ?:
									    begin_observers(run);
	if (status)
		return status;
	wait_coverage_record(&recorder->catalog, selection->filter, recorder->bpf);
	recorder->tasks.filter =
		filter_create(selection->filter, &recorder->catalog, selection->demangling);
	status = saving_begin(recorder, run->request, &run->saving);
	if (!status && run->request->tells_totals)
		writer_keep_tally(recorder->tasks.writer, &run->tally);
	return status;
}

static bool is_over(struct run *run)
{
	if (run->recorder.tasks.started &&
	    (run->is_dismissed ||
	     (filter_has_finished(run->recorder.tasks.filter) && run->is_caught_up)))
		return true;
	return run->recorder.child.has_ended &&
	       (run->recorder.relay.end_requested || !run->type->has_tasks(run->engine));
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

		idle = run->type->work(run->engine, idle);
		run->is_caught_up = idle;
		settled = idle ? now : settled;
		tick_observers(run, settled);
		drop_warnings_tell(&warnings, &run->recorder.tasks, run->request->storage);
		run->is_dismissed |= has_lasted(run);
		run->is_dismissed |= !saving_work(run->saving, settled);
		if (clock_now() - flushed < FLUSH_PERIOD)
			continue;
		tasks_flush(&run->recorder.tasks, idle ? now : 0);
		writer_flush(run->recorder.tasks.writer);
		flushed = clock_now();
	}
	drop_warnings_free(&warnings);
	if (run->recorder.bpf)
		bpf_session_report_losses(run->recorder.bpf);
	run->type->stop(run->engine);
	if (run->recorder.bpf && bpf_session_state(run->recorder.bpf)->lost_signals)
		catalog_add_fact(&run->recorder.catalog, "lifecycle", "%llu signals were lost",
				 bpf_session_state(run->recorder.bpf)->lost_signals);
}

static void end_tasks(struct tasks *tasks)
{
	tasks_flush(tasks, clock_now());
	tasks_free(tasks);
	sources_close(&tasks->sources);
	writer_flush(tasks->writer);
}

static int record_target(struct run *run)
{
	struct recorder *recorder = &run->recorder;
	int status = run->type->adopt(run->engine);

	if (status)
		return status;
	recorder->child.has_ended = true; /* there is none, so signals are for uktrace */
	follow(run);
	if (!recorder->tasks.started)
		return fail(ESRCH, "%s before its probes were in, so nothing was recorded",
			    recorder->relay.end_requested ? "the tracing was ended" :
							    "the process ended");
	end_tasks(&recorder->tasks);
	facts_note_elapsed(&recorder->catalog, clock_now() - run->start);
	summary_give(&recorder->tasks);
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
	status = status				       ?:
			 run->type->adopt(run->engine) ?:
			 sources_follow(&recorder->tasks.sources, recorder->launch.pid, true);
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
	summary_give(&recorder->tasks);
	return 0;
}

static int finish(struct run *run, int status)
{
	struct tasks *tasks = &run->recorder.tasks;
	char *reason = text_copy(failure());
	int written;

	launch_close(&run->recorder.launch);
	tasks_free(tasks);
	sources_close(&tasks->sources);
	end_observers(run);
	written = saving_finish(run->saving);
	filter_free(tasks->filter);
	if (run->engine)
		run->type->destroy(run->engine);
	status = status ? fail(-status, "%s", reason) : written;
	if (!status && run->tally.bytes)
		summary_tell_totals(tasks, &run->tally);
	free(reason);
	return status;
}

static int open_subject(struct recorder *recorder, const struct record_request *request)
{
	const struct target_spec *spec = &request->selection->target;
	int status;

	if (request->selection->lifecycle_only)
		lifecycle_only_select(recorder);
	if (request->selection->lifecycle_only && !target_spec_is_given(spec))
		return lifecycle_only_open(recorder, request->command);
	if (!target_spec_is_given(spec))
		return capacity_open_program(&recorder->binaries, request->command, &recorder->path,
					     &recorder->program);
	recorder->tasks.attaches = recorder->binaries.admits_slowly = true;
	status = target_open(&recorder->target, spec, &recorder->binaries);
	recorder->program = recorder->target.program;
	return status ?: recorder->program ? capacity_check(recorder->program) : 0;
}

static int attempt(const struct record_request *request, int *exit_status, bool *lacks_bpf)
{
	struct run run = { .request = request };
	struct recorder *recorder = &run.recorder;
	int status;

	*recorder = (struct recorder){
		.chose_engine = request->selection->engine == ENGINE_AUTO,
		.binaries = { request->selection, &recorder->catalog },
		.launch = { .gate = -1, .outcome = -1 },
		.tasks = { &recorder->binaries },
	};
	*exit_status = -1;
	status = open_subject(recorder, request);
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
	binaries_free(&recorder->binaries);
	catalog_free(&recorder->catalog);
	free(recorder->path);
	target_free(&recorder->target);
	*lacks_bpf = run.lacks_bpf;
	return status;
}

/* Only loading shows whether a kernel takes the programs, and that is too slow to do twice. */
int record_program(const struct record_request *request, int *exit_status)
{
	struct selection *selection = request->selection;
	bool is_free = selection->engine == ENGINE_AUTO && selection->style == PROBES_PLANNED;
	bool lacks_bpf;
	int status = attempt(request, exit_status, &lacks_bpf);

	if (!lacks_bpf || !is_free)
		return status;
	selection->engine = ENGINE_AUTO;
	return attempt(request, exit_status, &lacks_bpf);
}
