#include "user/record/engines/mcount/mcount_engine.h"

#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/model/waits/wait_coverage.h"
#include "user/plan/patch/patch_plan.h"
#include "user/record/engines/mcount/draining.h"
#include "user/record/engines/mcount/stream.h"
#include "user/record/host/loader.h"

/* The pool holds some tens of milliseconds at the highest rate. */
#define SHORTEST_SLEEP (50 * MICROSECOND)
#define LONGEST_SLEEP (2 * MILLISECOND)
#define MOST_ROUNDS 16
#define CHECK_PERIOD (50 * MILLISECOND)

/* A task that is killed may leak a block, or its place among `most_tasks`. */
#define MOST_CHECKS_WITHOUT_ROOM 20
#define LEAKED_SHARE 64

/* Fewer records than this are no reason to stay awake; reading right behind a task slows it. */
#define WORTH_WAKING 16384

static bool needs_injection(const struct recorder *recorder)
{
	return recorder->program && loader_preload_obstacle(recorder->program->module);
}

/* A program that is injected needs the library only for the programs that it runs. */
static int prepare_preloading(struct recorder *recorder, struct pool *pool)
{
	int status;

	if (recorder->target.kind)
		return 0;
	status = pool_prepare_preloading(pool, recorder->binaries.selection->runtime_folder);
	if (needs_injection(recorder))
		return recorder->binaries.selection->runtime_folder ? status : 0;
	recorder->inheritance.environment = pool->environment;
	return status;
}

static int create(struct recorder *recorder, void **engine)
{
	struct mcount *mcount = *engine = allocate(struct mcount);
	struct decoder *decoder = &mcount->registry.decoder;
	const struct selection *selection = recorder->binaries.selection;
	int status;

	mcount->recorder = recorder;
	mcount->channel.registry = &mcount->registry;
	mcount->task_events.channel = &mcount->channel;
	mcount->bpf_events.task_events = &mcount->task_events;
	mcount->perf.catalog = &recorder->catalog;
	mcount->registry.statuses.child = &recorder->child;
	registry_init(&mcount->registry, &recorder->tasks);
	/* Fork the sentinel first, since any process with the pool mapped counts as traced. */
	status = recorder->target.kind ? 0 : relay_start_sentinel(&recorder->relay);
	status = status ?: pool_open(&decoder->pool);
	status = status ?: prepare_preloading(recorder, &decoder->pool);
	status = status ?: bpf_events_start(&mcount->bpf_events, &mcount->registry);
	if (status)
		return status;
	recorder->bpf = mcount->bpf_events.kernel_activity.bpf;
	decoder->pool.session->clock_offset = decoder->pool.clock_offset =
		cycles_start(&decoder->cycles);
	decoder->pool.session->ticks_per_ms = (MILLISECOND << 32) / decoder->cycles.scale;
	decoder->cycles.is_strict = selection->kernel.wanted;
	decoder->pool.session->caught_signals = watch_spec_signals(&selection->watches);
	decoder->python = python_create(&recorder->tasks, &decoder->pool.session->python);
	decoder->pool.session->holds_children = selection->events.probes.count > 0;
	catalog_add_fact(&recorder->catalog, "clock",
			 decoder->cycles.counted ? "cycle counter" : "clock_gettime");
	return 0;
}

static bool wants_switches(const struct recorder *recorder)
{
	const struct filter_spec *filter = recorder->binaries.selection->filter;

	return !filter->no_events && !filter->no_schedule && !recorder->bpf;
}

int mcount_begin(struct mcount *mcount)
{
	/* Tasks may outnumber the recorder a thousand to one, and their switches cannot wait. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	mcount->perf.with_switches = wants_switches(mcount->recorder);
	mcount->registry.has_statuses = mcount->recorder->bpf;
	return heartbeat_start(&mcount->heartbeat,
			       &mcount->registry.decoder.pool.session->heartbeat);
}

void mcount_note_sources(struct mcount *mcount)
{
	struct recorder *recorder = mcount->recorder;

	mcount->registry.has_task_events = recorder->bpf || mcount->perf.rings.fds.count;
	if (wants_switches(recorder) && !mcount->perf.rings.fds.count)
		catalog_add_fact(
			&recorder->catalog, "note",
			"no context switches: perf events need kernel.perf_event_paranoid at 2 or less");
	else if (wants_switches(recorder))
		catalog_add_fact(&recorder->catalog, FACT_SCHEDULING, "from perf records");
	if (!recorder->bpf)
		catalog_add_fact(&recorder->catalog, "lifecycle", "without privilege, %s unknown",
				 mcount->registry.has_task_events ?
					 "handled signals are" :
					 "handled signals, forks and tasks without calls are");
}

static int start(void *engine)
{
	struct mcount *mcount = engine;
	struct recorder *recorder = mcount->recorder;
	int status = mcount_begin(mcount);

	perf_tasks_follow(&mcount->perf, recorder->launch.pid, true);
	mcount_note_sources(mcount);
	if (status || !needs_injection(recorder))
		return status;
	status = exec_injection_begin(&mcount->channel.injections, &mcount->registry.decoder.pool,
				      recorder->launch.pid, true);
	if (status)
		return fail(-status, "%s %s, and %s, so only the bpf engine can trace it; use sudo",
			    recorder->path, loader_preload_obstacle(recorder->program->module),
			    failure());
	return 0;
}

/* Returns whether any is new. No request is taken without its task's first block. */
static bool gather_announced(struct mcount *mcount)
{
	size_t first = mcount->announced.count;

	for (size_t before = SIZE_MAX; before != mcount->announced.count;) {
		before = mcount->announced.count;
		pool_take_announced(&mcount->registry.decoder.pool, &mcount->announced);
	}
	return mcount->announced.count > first;
}

/* Alternates, since an exit needs the announcements before it, and those the earlier records. */
static size_t read_records_and_announcements(struct mcount *mcount)
{
	size_t taken = 0;
	int rounds = 0;

	mcount->announced.count = 0;
	do
		taken += bpf_events_read(&mcount->bpf_events);
	while (gather_announced(mcount) && ++rounds < MOST_ROUNDS);
	return taken;
}

/* Processes go in the order of their forks, and threads right behind their process. */
static uint64_t creation_order(const struct table *leaders, const struct block *block)
{
	const struct block *leader = table_get(leaders, block->process);

	return leader ? 2 * leader->fork + (block->task != block->process) : 0;
}

/* A task's first block may have a lower number than that of the task that made it. */
static void take_announced(struct mcount *mcount)
{
	struct pool *pool = &mcount->registry.decoder.pool;
	VEC(struct {
		uint64_t creation_order;
		uint32_t block;
	}) firsts = { 0 };
	struct table leaders = { 0 };

	vec_each(number, &mcount->announced) {
		struct block *block = pool_block(pool, *number);

		if (block->kind != BLOCK_RECORDS || !pool_is_unseen(pool, *number)) {
			control_channel_take(&mcount->channel, *number);
			continue;
		}
		vec_push(&firsts, { .block = *number });
		if (block->task == block->process)
			table_put(&leaders, block->process, block);
	}
	vec_each(first, &firsts)
		first->creation_order = creation_order(&leaders, pool_block(pool, first->block));
	table_clear(&leaders, NULL);
	vec_sort_by_key(&firsts);
	vec_each(first, &firsts)
		registry_add_block(&mcount->registry, first->block);
	vec_free(&firsts);
}

static void read_perf_records(struct mcount *mcount)
{
	perf_tasks_read(&mcount->perf);
	for (struct side_event side; perf_tasks_take(&mcount->perf, UINT64_MAX, &side);)
		task_events_take_perf(&mcount->task_events, side);
}

/* What happened before the cutoff is in the perf buffers and the pool when they are read. */
static size_t take_all(struct mcount *mcount, uint64_t end)
{
	struct task_registry *registry = &mcount->registry;
	struct sources *sources = &mcount->recorder->tasks.sources;
	size_t taken;

	registry->cutoff = clock_now();
	if (registry->cutoff - mcount->checked > CHECK_PERIOD) {
		mcount->checked = registry->cutoff;
		registry_check(registry);
		control_channel_check(&mcount->channel);
		mcount->checks_without_room++;
	}
	cycles_update(&registry->decoder.cycles);
	if (!registry->has_statuses)
		read_perf_records(mcount);
	taken = read_records_and_announcements(mcount);
	if (registry->has_statuses) /* exits come from BPF, and a task's name must not come later */
		read_perf_records(mcount);
	sources_read(sources); /* last, since a stream ends once its task's exit has been read */
	task_events_run(&mcount->task_events);
	take_announced(mcount);
	bpf_events_dispatch(&mcount->bpf_events, sources->watermark - 1);
	taken += draining_run(registry, MIN(registry->cutoff, end));
	registry_end_exited(registry);
	return taken;
}

size_t mcount_take_all(struct mcount *mcount)
{
	return take_all(mcount, UINT64_MAX);
}

void mcount_take_all_before(struct mcount *mcount, uint64_t end)
{
	for (int turns = 0; turns <= MOST_TURNS && take_all(mcount, end) >= RECORDS_A_BLOCK;
	     turns++)
		;
}

/* Wakes the tasks that wait for a block, or tells them that none will come. */
static void wake_waiting_tasks(struct mcount *mcount)
{
	struct pool *pool = &mcount->registry.decoder.pool;

	if (pool->freed != pool->told || !pool_is_empty(pool))
		mcount->checks_without_room = 0;
	pool->session->starved =
		pool->never_holds || mcount->checks_without_room > MOST_CHECKS_WITHOUT_ROOM;
	pool->session->crowded =
		mcount->registry.live_writers >= pool->most_tasks - pool->most_tasks / LEAKED_SHARE;
	pool_wake(pool);
}

/* The runtime makes no system call to wake the recorder, so this polls. */
static bool work(void *engine, bool idle)
{
	struct mcount *mcount = engine;
	size_t taken;

	recorder_wait(mcount->recorder, -1, idle ? mcount->sleep_time : 0);
	if (!mcount->recorder->tasks.started)
		mcount->recorder->tasks.started = launch_has_succeeded(&mcount->recorder->launch);
	taken = mcount_take_all(mcount);
	wake_waiting_tasks(mcount);
	if (mcount->sleep_time < LONGEST_SLEEP)
		mcount->sleep_time += mcount->sleep_time / 4 + SHORTEST_SLEEP;
	else
		mcount->sleep_time = LONGEST_SLEEP;
	mcount->heartbeat.is_planning = true;
	if (control_channel_run(&mcount->channel))
		mcount->sleep_time = SHORTEST_SLEEP;
	mcount->heartbeat.is_planning = false;
	return taken < WORTH_WAKING;
}

/* A process in an exec has no pool for a moment, but has said so before it let go. */
static bool has_tasks(void *engine)
{
	struct mcount *mcount = engine;

	return pool_is_in_use(&mcount->registry.decoder.pool) || mcount->channel.execs.count;
}

void mcount_finish(struct mcount *mcount, bool all_exited, uint64_t end)
{
	struct recorder *recorder = mcount->recorder;
	struct tasks *tasks = &recorder->tasks;
	const struct session *session = mcount->registry.decoder.pool.session;

	if (recorder->tasks.started && !mcount->registry.has_runtime_started)
		tasks_warn(tasks, "the program ended before the mcount runtime had started in it");
	registry_free(&mcount->registry, all_exited, end);
	python_report(mcount->registry.decoder.python);
	recorder->tasks.lost += MIN(session->unreported_losses, MOST_LOST);
	if (pool_has_refused_any(&mcount->registry.decoder.pool))
		tasks_warn(
			tasks,
			"the shared memory had no room for some tasks, so their calls are missing");
	if (session->escaped)
		tasks_warn(
			tasks,
			"processes in a new PID namespace were not traced; --engine=bpf can follow them");
	if (session->unfollowed || mcount->channel.unanswered)
		tasks_warn(tasks,
			   "the mcount runtime could not enter %" PRIu64
			   " of the programs that were run; --engine=bpf can follow them",
			   (uint64_t)session->unfollowed + mcount->channel.unanswered);
	if (recorder->bpf && bpf_session_state(recorder->bpf)->lost_task_records)
		tasks_warn(tasks, "the waits of some tasks may be missing");
	if (mcount->perf.rings.lost)
		tasks_warn(tasks, "%" PRIu64 " context switches were lost",
			   mcount->perf.rings.lost);
}

static void stop(void *engine)
{
	struct mcount *mcount = engine;
	uint64_t deadline = clock_now() + CHECK_PERIOD;
	bool all_exited = !has_tasks(mcount);

	mcount->recorder->tasks.started |= launch_has_succeeded(&mcount->recorder->launch);
	mcount_take_all(mcount);
	/* A process lets go of the pool a moment before the kernel tells of its exit. */
	while (all_exited && mcount->registry.by_task.count && clock_now() < deadline)
		work(mcount, true);
	pool_leave(&mcount->registry.decoder.pool);
	mcount_finish(mcount, all_exited, UINT64_MAX);
}

static void destroy(void *engine)
{
	struct mcount *mcount = engine;

	heartbeat_stop(&mcount->heartbeat);
	task_events_free(&mcount->task_events);
	control_channel_free(&mcount->channel);
	python_free(mcount->registry.decoder.python);
	pool_close(&mcount->registry.decoder.pool);
	bpf_events_stop(&mcount->bpf_events);
	perf_tasks_close(&mcount->perf);
	vec_free(&mcount->announced);
	free(mcount);
}

static void plan_patches(struct binaries *binaries, struct binary *binary)
{
	binary->is_runtime = !strcmp(binary->module->name, RUNTIME_FILE);
	if (!binary->is_runtime)
		binary->plan = patch_plan_build(
			binary->module, binaries->selection, binary->is_program,
			binaries->catalog->functions.count, NULL, &binary->patches);
	if (binary->plan)
		binaries_add_to_catalog(binaries, binary);
}

void mcount_end_events(struct task *task)
{
	vec_free(&hooked_task(task)->meter.calls);
	vec_free(&hooked_task(task)->python.found);
	vec_free(&hooked_task(task)->python.body);
}

static const struct instrumenter instrumenter = { .task_size = sizeof(struct hooked_task),
						  .plan = plan_patches,
						  .end_events = mcount_end_events };

const struct engine_type mcount_engine = { &instrumenter, create, start,  work,
					   has_tasks,	  stop,	  destroy };
