#include "user/record/engines/bpf/bpf_engine.h"

#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/plan/uprobe/separable.h"
#include "user/record/engines/bpf/holds.h"
#include "user/record/engines/bpf/late_probes.h"
#include "user/record/engines/bpf/live_attach.h"
#include "user/record/engines/bpf/lost_probes.h"
#include "user/record/engines/bpf/new_code.h"
#include "user/record/engines/bpf/replanning.h"
#include "user/record/engines/bpf/target_processes.h"
#include "user/record/host/async_close.h"
#include "user/record/host/loader.h"
#include "user/record/tasks/lifecycle.h"

#define DRAIN_PERIOD (20 * MILLISECOND)
#define HURRIED_PERIOD (5 * MILLISECOND)
#define URGENT (-20)

struct bpf {
	struct recorder *recorder;
	struct tasks *tasks;
	struct prober *prober;
	struct holds holds;
	struct replanning replanning;
	struct kernel_activity kernel_activity;
	struct budget budget;
	struct live_attach live_attach;
	uint64_t timeout; /* until live_attach_run() is due */
	uint64_t audit_time;
	struct left_children left_children;
	bool has_suggested_hooks;
};

/* While links are being replaced, two may report one hit. The kernel runs the newer first. */
static bool repeats_hit(struct probed_task *task, const struct probe *probe,
			union site_cookie cookie)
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
	return task && task_is_traced(task) && !probed_task(task)->awaits_snapshot;
}

static void follow_hit(struct bpf *bpf, struct task *task, uint32_t number,
		       const struct hit_record *hit, size_t size)
{
	struct prober *prober = bpf->prober;
	struct probe probe = *probes_get(&prober->probes, number);
	bool is_separable = selection_is_separable(task->track.space->selection);
	bool has_effect;

	if (probe.role == ROLE_JUMP) {
		task_input(task, INPUT_ABANDON, hit->head.time);
		return;
	}
	if (is_separable && probe.role == ROLE_PLANNED)
		separable_trim(probe.binary->plan, &probe.site);
	/* When attached, library loads hold no task, so an unknown caller prompts a scan. */
	if (prober->attaches && probe.site.flags & SITE_ENTRY &&
	    !table_get(&task->track.space->places, hit->words[0]) &&
	    !space_mapping(task->track.space, hit->words[0]))
		prober_scan(task);
	prober->hits++;
	prober->stepped_hits += probe.site.probe == PROBE_STEPPED;
	has_effect = task_input(task, probe.role == ROLE_STEP ? INPUT_UNWINDER_HIT : INPUT_HIT,
				hit->head.time, hit->sp,
				.value = calibration_cost(&prober->costs, &probe.site),
				probe.binary, hit->words, size - sizeof(*hit), .site = probe.site);
	if (!has_effect && !is_separable &&
	    (probe.site.flags & SITE_SHARED || (probe.role == ROLE_LATE && !probe.site.flags)))
		replanning_note_idle(&bpf->replanning, prober, number);
}

static void on_hit(struct bpf *bpf, struct task *task, const struct hit_record *hit, size_t size)
{
	union site_cookie cookie = { .value = hit->head.kind };
	const struct probe *probe = probes_get(&bpf->prober->probes, cookie.site);
	bool counts = probe && !probe->dormant &&
		      !(task && repeats_hit(probed_task(task), probe, cookie));

	if (counts && bpf->budget.share)
		budget_count_hit(&bpf->budget, task, cookie.site, hit->sp);
	if (counts && !probe->off && is_followed(task) &&
	    !probed_process(task->process)->lost_probes)
		follow_hit(bpf, task, cookie.site, hit, size);
	else if (task)
		task_input(task, INPUT_IGNORED_HIT);
}

static void on_trap(struct bpf *bpf, struct task *task, const struct position_record *record)
{
	bool is_signal = record->head.kind == RECORD_SIGNAL;

	if (!probed_process(task->process)->lost_probes)
		task_input(task, is_signal ? INPUT_SIGNAL : INPUT_FAULT, record->head.time,
			   record->sp, record->ip, .data = record->words, sizeof(record->words),
			   .trap = { record->link, record->handler, record->restorer,
				     record->handler_stack, record->handler_stack_size,
				     (int)record->signal });
	if (is_signal)
		lifecycle_signal(bpf->tasks, task, record->head.time, (int)record->signal,
				 record->handler);
}

static void on_reading(struct task *task, const struct reading_record *record)
{
	struct reading_record copy = *record;

	copy.reading.length = copy.reading.has_text ? strnlen(copy.text, TEXT_BYTES) : 0;
	task_input(task, INPUT_READING, .sp = copy.slot, .value = (uint16_t)copy.results,
		   .data = &copy.reading, READING_BYTES(copy.reading.length));
}

static void on_stack_copy(struct task *task, const struct stack_record *record, size_t size)
{
	struct input copy = { INPUT_STACK_COPY, .sp = record->page, .value = record->purpose,
			      .data = record->bytes, size - sizeof(*record) };
	struct registers registers;

	if (!record->page) {
		registers = arch_registers_from_kernel(record->bytes);
		copy.data = &registers;
		copy.size = sizeof(registers);
	}
	task_take(task, &copy);
}

static void on_loss(struct bpf *bpf, struct task *task, const struct lost_record *record)
{
	bpf->tasks->lost += record->loss.hits;
	task_activity_forget(&probed_task(task)->activity);
	task_input(task, INPUT_LOSS, record->head.time, record->loss.highest + RETURN_SLOT,
		   .value = record->loss.hits, .has_lost_kernel_frames = true);
}

static void on_record(void *context, const struct record *record, size_t size)
{
	struct bpf *bpf = context;
	const void *whole = record;
	struct side_event side;
	struct task *task;

	recorder_take_sources(bpf->recorder, record->time);
	task = tasks_find(bpf->tasks, record->task);
	if (task && task->process->leaderless)
		lost_probes_check_leaderless(bpf->prober, task, record->time);
	if (bpf->budget.share && record_is_activity(record))
		budget_count_activity(&bpf->budget, record, size);
	if (bpf->budget.share &&
	    (record->kind == RECORD_READING || record->kind == RECORD_STACK_COPY))
		budget_count_reading(&bpf->budget, size);
	if (record->kind >= FIRST_SITE) {
		on_hit(bpf, task, whole, size);
	} else if (record->kind <= RECORD_RENAME) {
		holds_take_change(&bpf->holds, whole);
	} else if (record->kind == RECORD_HOLD) {
		holds_handle(&bpf->holds, task, whole);
	} else if (record->kind == RECORD_TRIGGER_SIGNAL) {
		tasks_obey_signal(bpf->tasks,
				  (int)((const struct trigger_signal_record *)whole)->signal,
				  record->time);
	} else if (task && record->kind == RECORD_RESUME) {
		task_input(task, INPUT_HELD,
			   .value = ((const struct resume_record *)whole)->waited);
	} else if (live_attach_take(&bpf->live_attach, record) || !is_followed(task)) {
		return;
	} else if (record_is_activity(record)) {
		if (kernel_activity_translate(&bpf->kernel_activity, task->track.space,
					      &probed_task(task)->activity, whole, size, &side))
			task_take_event(task, &side);
	} else if (record->kind == RECORD_READING) {
		on_reading(task, whole);
	} else if (record->kind == RECORD_STACK_COPY) {
		on_stack_copy(task, whole, size);
	} else if (record->kind == RECORD_FAULT || record->kind == RECORD_SIGNAL) {
		on_trap(bpf, task, whole);
	} else if (record->kind == RECORD_LOST) {
		on_loss(bpf, task, whole);
	}
}

static int create(struct recorder *recorder, void **engine)
{
	struct prober *prober = recorder->binaries.state;
	struct bpf *bpf = *engine = allocate(struct bpf);
	struct selection *selection = recorder->binaries.selection;
	int status;

	*bpf = (struct bpf){ recorder, &recorder->tasks, prober, { prober } };
	prober->probes.binaries = &recorder->binaries;
	prober->tasks = bpf->tasks;
	prober->attaches = recorder->target.kind;
	launch_raise_file_limit(); /* each process takes some links */
	status = bpf_session_load(on_record, bpf, selection, true, &prober->bpf) ?:
			 calibration_run(prober->bpf, &prober->costs);
	if (status)
		return status;
	recorder->bpf = prober->bpf;
	prober->shared = bpf_session_state(prober->bpf);
	kernel_activity_init(&bpf->kernel_activity, bpf->tasks, prober->bpf);
	bpf->live_attach = (struct live_attach){ prober->attaches ? &recorder->target : NULL,
						 recorder->program, prober, &bpf->kernel_activity,
						 &bpf->budget };
	budget_init(&bpf->budget, prober, clock_now());
	recorder->inheritance.ignored = prober->shared->trigger_signals =
		watch_spec_signals(&selection->watches);
	recorder->relay.signalled = prober->shared->signalled;
	prober->shared->copies_stacks = filter_spec_actions(selection->filter) & ACTION_BACKTRACE;
	catalog_add_fact(&recorder->catalog, "probes", "%s", probe_style_names[selection->style]);
	catalog_add_fact(&recorder->catalog, "probe cost",
			 "%u ns emulated, %u ns stepped, %u ns for a uretprobe",
			 prober->costs.instruction[PROBE_EMULATED],
			 prober->costs.instruction[PROBE_STEPPED], prober->costs.uretprobe);
	return 0;
}

/*
 * Held tasks wait for the recorder, and may outnumber it a thousand to one, so it raises its
 * priority. If nothing will hold the program at its exec, the probes must be in before that.
 */
static int start(void *engine)
{
	struct bpf *bpf = engine;
	struct recorder *recorder = bpf->recorder;
	struct task *task;
	int status;

	setpriority(PRIO_PROCESS, 0, URGENT);
	status = parking_start(bpf->prober->bpf, recorder->launch.pid, &bpf->holds.parking);
	if (status || bpf->live_attach.target)
		return status ?: live_attach_begin(&bpf->live_attach);
	if (parking_awaits_program(bpf->holds.parking))
		return 0;
	bpf_session_sync(bpf->prober->bpf);
	task = tasks_find(bpf->tasks, bpf->prober->shared->program);
	catalog_add_fact(&recorder->catalog, "note",
			 "ptrace was not available, so new processes and programs were not held");
	return task ? process_attach(task->process, recorder->program) : 0;
}

/* Has the waits reported that have lasted so long, and are not known yet. */
static void sweep_waits(struct bpf *bpf, uint64_t least)
{
	table_each(slot, &bpf->tasks->by_id) {
		struct task *task = slot->value;

		if (is_followed(task) && !probed_task(task)->activity.scheduling.left)
			bpf_session_sweep_wait(bpf->prober->bpf, task->id, least);
	}
}

static void suggest_hooks(struct bpf *bpf)
{
	const struct prober *prober = bpf->prober;
	const struct recorder *recorder = bpf->recorder;
	uint64_t cost =
		(prober->hits - prober->stepped_hits) * prober->costs.instruction[PROBE_EMULATED] +
		prober->stepped_hits * prober->costs.instruction[PROBE_STEPPED];
	struct timespec used;
	clockid_t clock;

	if (!recorder->chose_engine || bpf->has_suggested_hooks || cost < SECOND / 2 ||
	    recorder->child.has_ended || clock_getcpuclockid(recorder->child.pid, &clock) ||
	    clock_gettime(clock, &used) || cost < (used.tv_sec * SECOND + used.tv_nsec) / 2)
		return;
	bpf->has_suggested_hooks = true;
	if (!loader_preload_obstacle(recorder->program->module) ||
	    !loader_injection_obstacle(recorder->program->module))
		notice("probes are taking most of this run's processor time; --engine=mcount is over 30 times cheaper");
}

static bool work(void *engine, bool idle)
{
	struct bpf *bpf = engine;
	bool hurried = bpf->holds.waiters.count ||
		       (bpf->recorder->child.has_ended && !bpf->live_attach.target);
	uint64_t longest = hurried ? HURRIED_PERIOD : DRAIN_PERIOD, now, least;

	recorder_wait(bpf->recorder, bpf_session_ring_fd(bpf->prober->bpf),
		      idle ? MIN(longest, bpf->timeout) : 0);
	now = clock_now();
	least = wait_thinning_next_sweep(&bpf->budget.waits, now);
	if (least)
		sweep_waits(bpf, least);
	idle = !bpf_session_drain(bpf->prober->bpf);
	if (idle)
		recorder_take_sources(bpf->recorder, now);
	holds_check(&bpf->holds);
	suggest_hooks(bpf);
	replanning_run(&bpf->replanning, bpf->prober);
	budget_review(&bpf->budget, clock_now());
	budget_resume_named(&bpf->budget);
	lost_probes_audit(bpf->prober, &bpf->audit_time);
	target_processes_clean_children(bpf->prober, &bpf->left_children);
	bpf->timeout = live_attach_run(&bpf->live_attach);
	return idle;
}

static bool has_tasks(void *engine)
{
	const struct bpf *bpf = engine;

	return bpf->prober->shared->live_tasks > 0 || bpf->recorder->target.kind > TARGET_PROCESS;
}

static void report_cost(const struct bpf *bpf)
{
	const struct prober *prober = bpf->prober;

	catalog_add_fact(&bpf->recorder->catalog, "probe hits",
			 "%" PRIu64 " (%" PRIu64 " single-stepped)", prober->hits,
			 prober->stepped_hits);
}

static void stop(void *engine)
{
	struct bpf *bpf = engine;
	uint64_t lost;

	parking_stop(bpf->holds.parking);
	if (bpf->prober->shared->has_thinned) {
		bpf_session_sync(bpf->prober->bpf);
		sweep_waits(bpf, 0);
	}
	bpf_session_sync(bpf->prober->bpf);
	live_attach_end(&bpf->live_attach);
	report_cost(bpf);
	budget_report(&bpf->budget);
	lost = bpf->prober->shared->lost_task_records;
	if (lost)
		tasks_warn(bpf->tasks,
			   "%" PRIu64 " records of tasks were lost, so whole tasks may be missing",
			   lost);
}

static void destroy(void *engine)
{
	struct bpf *bpf = engine;

	holds_free(&bpf->holds);
	bpf_session_unload(bpf->prober->bpf);
	budget_free(&bpf->budget);
	kernel_activity_free(&bpf->kernel_activity);
	replanning_free(&bpf->replanning);
	free(bpf);
	async_close_wait();
}

static const struct instrumenter instrumenter = {
	sizeof(struct prober),
	sizeof(struct probed_binary),
	sizeof(struct probed_process),
	sizeof(struct probed_task),
	probes_plan,
	new_code_probe,
	&late_prober,
	prober_end_events,
	prober_end_process,
	probes_free,
};

const struct engine_type bpf_engine = {
	&instrumenter, create, start, work, has_tasks, stop, destroy
};
