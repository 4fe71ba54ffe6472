/* The bpf engine: hands each of the ring's records to what deals with it. */
#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/plan/uprobe/separable.h"
#include "user/record/engines/bpf/adoption.h"
#include "user/record/engines/bpf/holds.h"
#include "user/record/engines/bpf/lost_probes.h"
#include "user/record/engines/bpf/replanning.h"
#include "user/record/engines/engine.h"
#include "user/record/frames/backtraces.h"
#include "user/record/frames/hits.h"
#include "user/record/frames/unwinds.h"
#include "user/record/host/closer.h"

#define DRAIN_PERIOD (20 * MILLISECOND)
#define HURRIED_PERIOD (5 * MILLISECOND)
#define URGENT (-20)

struct bpf {
	struct recorder *recorder;
	struct tasks *tasks;
	struct holds holds;
	struct replanning replanning;
	struct activities activities;
	struct budget budget;
	struct adoption adoption;
	uint64_t patience; /* how long adoption can wait */
	uint64_t audit_time;
};

/* While links are being replaced, two may report one hit. The kernel runs the newer first. */
static bool repeats_hit(struct task *task, const struct probe *probe, union site_cookie cookie)
{
	bool repeats = cookie.site == task->last_probe ?
			       (int8_t)(task->last_generation - cookie.generation) > 0 :
			       probe->twin > cookie.site && probe->twin == task->last_probe;

	task->last_probe = cookie.site;
	task->last_generation = cookie.generation;
	return repeats;
}

static bool is_followed(const struct task *task)
{
	return task && task->sink.put && !task->awaits_snapshot;
}

static void follow_hit(struct bpf *bpf, struct task *task, uint32_t number,
		       const struct hit_record *hit, size_t size)
{
	struct tasks *tasks = bpf->tasks;
	struct probe probe = *binaries_probe(tasks->binaries, number);
	bool is_separable = selection_is_separable(tasks->binaries->selection);

	if (is_separable && probe.role == ROLE_PLANNED)
		separable_trim(probe.binary->plan, &probe.site);
	/* No task was held to tell of the libraries that a new process has loaded since. */
	if (tasks->attaches && probe.site.flags & SITE_ENTRY &&
	    !table_get(&task->process->places, hit->words[0]) &&
	    !process_mapping(task->process, hit->words[0]))
		tasks_scan(tasks, task);
	tasks->hits++;
	tasks->stepped_hits += probe.site.probe == PROBE_STEPPED;
	if (probe.role == ROLE_STEP)
		unwinds_hit(task, &probe, hit);
	else if (!hits_probe(task, probe, hit, (size - sizeof(*hit)) / sizeof(hit->words[0])) &&
		 !is_separable &&
		 (probe.site.flags & SITE_SHARED || (probe.role == ROLE_LATE && !probe.site.flags)))
		replanning_note_idle(&bpf->replanning, tasks, number);
	task->unpaid += calibration_cost(&tasks->costs, &probe.site);
}

static void on_hit(struct bpf *bpf, struct task *task, const struct hit_record *hit, size_t size)
{
	union site_cookie cookie = { .value = hit->head.kind };
	const struct probe *probe = binaries_probe(bpf->tasks->binaries, cookie.site);
	bool counts = probe && !probe->dormant && !(task && repeats_hit(task, probe, cookie));

	if (counts && bpf->budget.share)
		budget_count_hit(&bpf->budget, task, cookie.site, hit->sp);
	if (counts && !probe->off && is_followed(task) && !task->process->lost_probes)
		follow_hit(bpf, task, cookie.site, hit, size);
	else if (task)
		readings_drop(&task->readings, UINT64_MAX);
}

static void take_notices(struct tasks *tasks, uint64_t until)
{
	if (!tasks->sources.open.count)
		return;
	if (until >= tasks->sources.known)
		sources_read(&tasks->sources);
	for (const struct task_notice *notice; (notice = sources_next(&tasks->sources, until));) {
		struct task *task = table_get(&tasks->by_visible_id, notice->task);

		if (task)
			notice_apply(notice, task);
	}
}

static void on_record(void *context, const struct record *record, size_t size)
{
	struct bpf *bpf = context;
	const void *whole = record;
	struct task_notice notice;
	struct task *task;

	take_notices(bpf->tasks, record->time);
	task = tasks_find(bpf->tasks, record->task);
	if (task && task->process->leaderless)
		lost_probes_check_orphan(bpf->tasks, task, record->time);
	if (bpf->budget.share && record_is_activity(record))
		budget_count_activity(&bpf->budget, record, size);
	if (record->kind >= FIRST_SITE) {
		on_hit(bpf, task, whole, size);
	} else if (record->kind <= RECORD_RENAME) {
		holds_take_change(&bpf->holds, whole);
	} else if (record->kind == RECORD_HOLD) {
		holds_handle(&bpf->holds, task, whole);
	} else if (record->kind == RECORD_STEERING) {
		tasks_obey_signal(bpf->tasks, (int)((const struct steering_record *)whole)->signal,
				  record->time);
	} else if (task && record->kind == RECORD_RESUME) {
		task->unpaid += ((const struct resume_record *)whole)->waited;
	} else if (adoption_take(&bpf->adoption, record) || !is_followed(task)) {
		return;
	} else if (record_is_activity(record)) {
		if (activities_translate(&bpf->activities, task, whole, size, &notice))
			notice_apply(&notice, task);
	} else if (record->kind == RECORD_READING) {
		hits_reading(task, whole);
	} else if (record->kind == RECORD_STACK_COPY) {
		backtraces_take_copy(task, whole, size);
	} else if (record->kind == RECORD_FAULT && !task->process->lost_probes) {
		hits_fault(task, whole);
	} else if (record->kind == RECORD_SIGNAL) {
		const struct position_record *position = whole;

		if (task->process->lost_probes)
			task_advance(task, record->time);
		else
			hits_signal(task, position);
		tasks_note_signal(bpf->tasks, task, (int)position->signal, position->handler);
	} else if (record->kind == RECORD_LOST) {
		bpf->tasks->lost += ((const struct lost_record *)whole)->loss.hits;
		activities_forget(task);
		hits_lost(task, whole);
	}
}

static int create(struct recorder *recorder, void **engine)
{
	struct tasks *tasks = &recorder->tasks;
	struct bpf *bpf = *engine = allocate(struct bpf);
	rlim_t files = recorder->inheritance.files.rlim_max;
	int status;

	*bpf = (struct bpf){ recorder, tasks, { tasks } };
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ files, files }); /* each process takes some links */
	status = bpf_session_load(on_record, bpf, recorder->binaries.selection, &tasks->bpf) ?:
			 calibration_run(tasks->bpf, &tasks->costs);
	if (status)
		return status;
	recorder->bpf = tasks->bpf;
	bpf->activities = (struct activities){ tasks, tasks->bpf };
	bpf->adoption = (struct adoption){ tasks->attaches ? &recorder->target : NULL,
					   &bpf->activities, &bpf->budget };
	budget_init(&bpf->budget, tasks);
	recorder->inheritance.ignored = bpf_session_state(tasks->bpf)->steering_signals =
		observations_signals(&recorder->binaries.selection->observations);
	recorder->relay.signalled = bpf_session_state(tasks->bpf)->signalled;
	bpf_session_state(tasks->bpf)->copies_stacks =
		filter_spec_actions(recorder->binaries.selection->filter) & ACTION_BACKTRACE;
	catalog_add_fact(&recorder->catalog, "probes", "%s",
			 probe_style_names[recorder->binaries.selection->style]);
	catalog_add_fact(&recorder->catalog, "probe cost",
			 "%u ns emulated, %u ns stepped, %u ns for a uretprobe",
			 tasks->costs.instruction[PROBE_EMULATED],
			 tasks->costs.instruction[PROBE_STEPPED], tasks->costs.uretprobe);
	return 0;
}

/*
 * The tasks wait for the recorder, and may outnumber it a thousand to one. If nothing will hold the
 * program at its exec, its probes must be waiting for it.
 */
static int adopt(void *engine)
{
	struct bpf *bpf = engine;
	struct recorder *recorder = bpf->recorder;
	struct task *task;
	int status;

	setpriority(PRIO_PROCESS, 0, URGENT);
	status = parking_start(bpf->tasks->bpf, recorder->launch.pid, &bpf->holds.parking);
	if (status || bpf->adoption.target)
		return status ?: adoption_begin(&bpf->adoption);
	if (parking_awaits_program(bpf->holds.parking))
		return 0;
	bpf_session_sync(bpf->tasks->bpf);
	task = tasks_find(bpf->tasks, bpf_session_state(bpf->tasks->bpf)->program);
	catalog_add_fact(&recorder->catalog, "note",
			 "ptrace was not available, so new processes and programs were not held");
	return task ? process_attach(task->process, recorder->program) : 0;
}

static bool work(void *engine, bool idle)
{
	struct bpf *bpf = engine;
	bool hurried = bpf->holds.waiters.count ||
		       (bpf->recorder->child.has_ended && !bpf->adoption.target);
	uint64_t longest = hurried ? HURRIED_PERIOD : DRAIN_PERIOD, now;

	recorder_wait(bpf->recorder, bpf_session_ring_fd(bpf->tasks->bpf),
		      idle ? MIN(longest, bpf->patience) : 0);
	now = clock_now();
	idle = !bpf_session_drain(bpf->tasks->bpf);
	if (idle)
		take_notices(bpf->tasks, now);
	holds_check(&bpf->holds);
	replanning_run(&bpf->replanning, bpf->tasks);
	budget_review(&bpf->budget);
	lost_probes_audit(bpf->tasks, &bpf->audit_time);
	bpf->patience = adoption_run(&bpf->adoption);
	return idle;
}

static bool has_tasks(void *engine)
{
	const struct bpf *bpf = engine;

	return bpf_session_state(bpf->tasks->bpf)->live_tasks > 0 ||
	       bpf->recorder->target.kind > TARGET_PROCESS;
}

static void tell_of_cost(const struct bpf *bpf)
{
	const struct tasks *tasks = bpf->tasks;
	const struct rusage *usage = &bpf->recorder->child.usage;
	uint64_t used = (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SECOND +
			(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * MICROSECOND;
	uint64_t cost =
		(tasks->hits - tasks->stepped_hits) * tasks->costs.instruction[PROBE_EMULATED] +
		tasks->stepped_hits * tasks->costs.instruction[PROBE_STEPPED];

	catalog_add_fact(&bpf->recorder->catalog, "probe hits",
			 "%" PRIu64 " (%" PRIu64 " single-stepped)", tasks->hits,
			 tasks->stepped_hits);
	if (bpf->recorder->chose_engine && used && cost > SECOND / 2 && cost > used / 2 &&
	    module_interpreter(bpf->recorder->program->module))
		notice("probes took most of this run's processor time; --engine=mcount is over 30 times cheaper");
}

static void stop(void *engine)
{
	struct bpf *bpf = engine;
	uint64_t lost;

	parking_stop(bpf->holds.parking);
	bpf_session_sync(bpf->tasks->bpf);
	adoption_end(&bpf->adoption);
	tell_of_cost(bpf);
	budget_conclude(&bpf->budget);
	lost = bpf_session_state(bpf->tasks->bpf)->lost_task_records;
	if (lost)
		tasks_warn(bpf->tasks,
			   "%" PRIu64 " records of tasks were lost, so whole tasks may be missing",
			   lost);
}

static void destroy(void *engine)
{
	struct bpf *bpf = engine;

	holds_free(&bpf->holds);
	bpf_session_unload(bpf->tasks->bpf);
	budget_free(&bpf->budget);
	activities_free(&bpf->activities);
	replanning_free(&bpf->replanning);
	free(bpf);
	closer_wait();
}

const struct engine_type bpf_engine = { create, adopt, work, has_tasks, stop, destroy };
