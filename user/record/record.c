/* The recorder's main loop: from the program's launch to the end of its last task. */
#include "user/record/record.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/closer.h"
#include "user/record/facts.h"
#include "user/record/hits.h"
#include "user/record/holds.h"
#include "user/record/program.h"
#include "user/record/relay.h"
#include "user/record/replanning.h"
#include "user/record/summary.h"

#define DRAIN_MILLISECONDS 20
#define FLUSH_PERIOD (500 * MILLISECOND)
#define LONGEST_PARTING (500 * MILLISECOND)

struct recorder {
	const struct record_request *request;
	char *path;
	struct binary *program;
	struct catalog catalog;
	struct binaries binaries;
	struct inheritance inheritance;
	struct launch launch;
	struct relay relay;
	struct stops stops;
	struct tasks tasks;
	struct holds holds;
	struct replanning replanning;
	bool committed;
	char *trouble; /* why the recording could not be put in place */
};

/* While a plan is being replaced, two links may report one hit. */
static bool repeats_twin(struct task *task, const struct probe *probe, uint32_t number)
{
	bool repeats = task->awaits_twin && probe->twin == task->last_probe;

	task->awaits_twin = probe->twin && !repeats;
	task->last_probe = number;
	return repeats;
}

static void on_hit(struct recorder *recorder, struct task *task, const struct hit_record *hit,
		   size_t size)
{
	struct tasks *tasks = &recorder->tasks;
	const struct probe *found = binaries_probe(&recorder->binaries, hit->head.kind);
	struct probe probe;

	if (!found || found->dormant || repeats_twin(task, found, hit->head.kind))
		return;
	probe = *found;
	tasks->hits++;
	tasks->stepped_hits += probe.site.probe == PROBE_STEPPED;
	if (!hits_probe(task, probe, hit, (size - sizeof(*hit)) / sizeof(hit->words[0])) &&
	    probe.site.flags & SITE_SHARED)
		replanning_note_idle(&recorder->replanning, tasks, hit->head.kind);
	task->unpaid += calibration_cost(&tasks->costs, &probe.site);
}

static void on_record(void *context, const struct record *record, size_t size)
{
	struct recorder *recorder = context;
	struct task *task = tasks_find(&recorder->tasks, record->task);
	const void *whole = record;

	if (record->kind <= RECORD_RENAME) {
		tasks_change(&recorder->tasks, whole);
	} else if (!task && record->kind == RECORD_HOLD) {
		kernel_answer(recorder->tasks.kernel,
			      ((const struct hold_record *)whole)->question);
	} else if (!task) {
		return;
	} else if (record->kind >= FIRST_SITE) {
		on_hit(recorder, task, whole, size);
	} else if (record->kind == RECORD_FAULT) {
		hits_fault(task, whole);
	} else if (record->kind == RECORD_SIGNAL) {
		hits_signal(task, whole);
	} else if (record->kind == RECORD_HOLD) {
		holds_handle(&recorder->holds, task, whole);
	} else if (record->kind == RECORD_RESUME) {
		holds_resume(&recorder->holds, task, whole);
	} else if (record->kind == RECORD_LOST) {
		recorder->tasks.lost += ((const struct lost_record *)whole)->loss.hits;
		hits_lost(task, whole);
	}
}

static void note_start(struct recorder *recorder)
{
	const struct probe_costs *costs = &recorder->tasks.costs;
	const struct module *module = recorder->program->module;
	struct catalog *catalog = &recorder->catalog;

	facts_note_start(catalog, recorder->request->command_line, module->path, module->build_id);
	catalog_add_fact(catalog, "engine", "bpf");
	catalog_add_fact(catalog, "probes", "%s",
			 probe_style_names[recorder->request->selection->style]);
	catalog_add_fact(catalog, "probe cost",
			 "%u ns emulated, %u ns stepped, %u ns for a uretprobe",
			 costs->instruction[PROBE_EMULATED], costs->instruction[PROBE_STEPPED],
			 costs->uretprobe);
}

static int prepare(struct recorder *recorder)
{
	struct selection *selection = recorder->request->selection;
	struct tasks *tasks = &recorder->tasks;
	struct rlimit *files = &recorder->inheritance.files;
	int status;

	/* Every process takes a few links. */
	getrlimit(RLIMIT_NOFILE, files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files->rlim_max, files->rlim_max });
	status = kernel_load(on_record, recorder, &tasks->kernel) ?:
			 calibration_run(tasks->kernel, &tasks->costs);
	if (status)
		return status;
	recorder->stops.kernel = tasks->kernel;
	note_start(recorder);
	tasks->filter = filter_create(selection->filter, &recorder->catalog, selection->demangling);
	tasks->writer =
		writer_create(destination_fd(recorder->request->destination), &recorder->catalog);
	return writer_flush(tasks->writer);
}

/* Without ptrace nothing holds the program at its exec, so its probes must be waiting for it. */
static int probe_ahead(struct recorder *recorder)
{
	struct task *task;

	kernel_sync(recorder->tasks.kernel);
	task = tasks_find(&recorder->tasks, kernel_state(recorder->tasks.kernel)->program);
	catalog_add_fact(&recorder->catalog, "note",
			 "ptrace was not available, so new processes and libraries were not held");
	return task ? process_attach(task->process, recorder->program) : 0;
}

static int start_program(struct recorder *recorder)
{
	int status;

	kernel_state(recorder->tasks.kernel)->launching = 1;
	status = launch_prepare(&recorder->launch, recorder->path, recorder->request->command,
				&recorder->inheritance);
	if (status)
		return status;
	recorder->stops.program = recorder->launch.pid;
	if (!stops_seize(&recorder->stops, recorder->launch.pid))
		status = probe_ahead(recorder);
	if (!status)
		launch_release(&recorder->launch);
	return status;
}

static void commit(struct recorder *recorder)
{
	if (recorder->committed || !recorder->tasks.started)
		return;
	recorder->committed = true;
	if (destination_commit(recorder->request->destination))
		recorder->trouble = text_copy(failure());
}

/* Returns whether the ring was emptied. */
static bool run_once(struct recorder *recorder, bool idle)
{
	bool soon = recorder->relay.waiting || recorder->holds.waiters.count ||
		    recorder->stops.program_ended;
	struct pollfd sources[] = { { kernel_ring_fd(recorder->tasks.kernel), POLLIN },
				    { recorder->relay.fd, POLLIN } };

	poll(sources, ARRAY_SIZE(sources), !idle ? 0 : soon ? 5 : DRAIN_MILLISECONDS);
	relay_run(&recorder->relay, &recorder->stops);
	stops_handle(&recorder->stops);
	idle = !kernel_drain(recorder->tasks.kernel);
	holds_check(&recorder->holds);
	replanning_run(&recorder->replanning, &recorder->tasks);
	commit(recorder);
	return idle;
}

static bool is_over(const struct recorder *recorder)
{
	return recorder->stops.program_ended &&
	       (kernel_state(recorder->tasks.kernel)->live_tasks <= 0 ||
		recorder->relay.end_requested);
}

static void run(struct recorder *recorder)
{
	uint64_t flushed = clock_now(), deadline;

	for (bool idle = true; !is_over(recorder);) {
		uint64_t now = clock_now();

		idle = run_once(recorder, idle);
		if (now - flushed < FLUSH_PERIOD)
			continue;
		tasks_flush(&recorder->tasks, idle ? now : 0);
		writer_flush(recorder->tasks.writer);
		flushed = now;
	}
	stops_let_go_all(&recorder->stops);
	for (deadline = clock_now() + LONGEST_PARTING;
	     recorder->stops.leaving && clock_now() < deadline;)
		run_once(recorder, true);
	kernel_sync(recorder->tasks.kernel);
	commit(recorder);
}

static int record(struct recorder *recorder, int *exit_status)
{
	uint64_t start = clock_now();
	int status = start_program(recorder), wait_status;

	if (status)
		return status;
	run(recorder);
	if (!recorder->tasks.started)
		return launch_failure(&recorder->launch, recorder->path);
	wait_status = recorder->stops.wait_status;
	*exit_status =
		WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
	facts_note_end(&recorder->catalog, wait_status, &recorder->stops.usage,
		       clock_now() - start);
	tasks_flush(&recorder->tasks, clock_now());
	tasks_free(&recorder->tasks);
	summary_give(&recorder->tasks, kernel_state(recorder->tasks.kernel)->lost_task_records);
	return recorder->trouble ? fail(EIO, "%s", recorder->trouble) : 0;
}

static int finish(struct recorder *recorder, int status)
{
	struct tasks *tasks = &recorder->tasks;
	char *reason = text_copy(failure());
	int written;

	launch_close(&recorder->launch);
	tasks_free(tasks);
	written = tasks->writer ? writer_finish(tasks->writer) : 0;
	if (tasks->filter)
		filter_free(tasks->filter);
	kernel_unload(tasks->kernel);
	replanning_free(&recorder->replanning);
	vec_free(&recorder->holds.waiters);
	stops_free(&recorder->stops);
	closer_wait();
	status = status ? fail(-status, "%s", reason) : written;
	free(reason);
	free(recorder->trouble);
	return status;
}

int record_program(const struct record_request *request, int *exit_status)
{
	struct recorder recorder = {
		.request = request,
		.binaries = { request->selection, &recorder.catalog },
		.launch = { .gate = -1, .outcome = -1 },
		.tasks = { &recorder.binaries },
		.holds = { &recorder.tasks, &recorder.stops },
	};
	int status = program_open(&recorder.binaries, request->command[0], &recorder.path,
				  &recorder.program);

	*exit_status = -1;
	if (!status) {
		status = relay_open(&recorder.relay, &recorder.inheritance) ?:
				 prepare(&recorder)			    ?:
				 record(&recorder, exit_status);
		status = finish(&recorder, status);
		relay_close(&recorder.relay, &recorder.inheritance);
	}
	binaries_free(&recorder.binaries);
	catalog_free(&recorder.catalog);
	free(recorder.path);
	return status;
}
