#include "user/record/engines/live_hooks/live_hooks_engine.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/plan/patch/patch_plan.h"
#include "user/record/engines/dropping.h"
#include "user/record/engines/live_hooks/adoption.h"
#include "user/record/engines/live_hooks/hook_budget.h"
#include "user/record/engines/live_hooks/patcher.h"
#include "user/record/engines/mcount/stream.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/injection/obstacles.h"

#define REVIEW_PERIOD (50 * MILLISECOND)
#define DRAIN_PERIOD (2 * MILLISECOND)

/* The fence's tracepoints stay for so long after their last use, as more often follow. */
#define FENCE_LINGERS SECOND

struct live_hooks {
	struct patcher patcher;
	struct hook_budget budget;
	uint64_t reviewed, next_drain;
	bool is_draining;
};

static struct plan *build_plan(struct binaries *binaries, struct binary *binary, uint32_t first,
			       struct patches *patches)
{
	struct running_code *running = &live_binary(binary)->running;
	struct plan *plan = patch_plan_build(binary->module, binaries->selection,
					     binary->is_program, first, running, patches);
	size_t kept = 0;

	vec_append(&running->exits, patches->exits.items, patches->exits.count);
	vec_free(&patches->exits);
	vec_sort_by_key(&running->exits);
	vec_each(exit, &running->exits)
		if (!kept || *exit != running->exits.items[kept - 1])
			running->exits.items[kept++] = *exit;
	running->exits.count = kept;
	return plan;
}

static void plan_patches(struct binaries *binaries, struct binary *binary)
{
	binary->is_runtime = !strcmp(binary->module->name, RUNTIME_FILE);
	if (!binary->is_runtime)
		binary->plan = build_plan(binaries, binary, binaries->catalog->functions.count,
					  &binary->patches);
	if (binary->plan)
		binaries_add_to_catalog(binaries, binary);
}

static void free_plans(struct binaries *binaries)
{
	vec_each(binary, &binaries->all) {
		vec_free(&live_binary(*binary)->running.exits);
		free(live_binary(*binary)->is_dropped);
	}
}

static void see_libraries(void *patcher, struct task *task)
{
	patcher_update(patcher, task);
}

static int create(struct recorder *recorder, void **engine)
{
	struct live_hooks *live = *engine = allocate(struct live_hooks);
	struct patcher *patcher = &live->patcher;
	struct decoder *decoder;
	int status = mcount_engine.create(recorder, (void **)&patcher->mcount);

	launch_raise_file_limit(); /* each thread takes a perf event on each processor */
	status = status ?:
			  binaries_open(&recorder->binaries, image_open_file(), RUNTIME_FILE, false,
					&patcher->runtime);
	if (status)
		return status;
	if (!recorder->bpf || fence_load(&patcher->fence))
		notice("without BPF, attaching and detaching interrupt every thread, so a blocking call may return early once, as under a debugger");
	patcher->generation = 1;
	patcher->mcount->channel.on_libraries = see_libraries;
	patcher->mcount->channel.context = patcher;
	patcher->mcount->registry.has_runtime_started = patcher->mcount->registry.attaches = true;
	patcher->mcount->perf.rings.no_children = recorder->target.processes.no_children;
	decoder = &patcher->mcount->registry.decoder;
	decoder->pool.session->leaves_children = recorder->target.processes.no_children;
	decoder->pool.session->holds_children = false;
	hook_budget_init(&live->budget, decoder);
	if (live->budget.share) {
		decoder->on_records = hook_budget_count;
		decoder->context = &live->budget;
		decoder->pool.session->starved = decoder->pool.never_holds = true;
	}
	return 0;
}

/* Planning takes longer than the shared memory lasts. It keeps half of the time at least. */
static void drain(void *context, uint64_t amount __attribute__((unused)))
{
	struct live_hooks *live = context;
	uint64_t start = clock_now(), end;

	if (live->is_draining || start < live->next_drain)
		return;
	live->is_draining = true;
	mcount_take_all(live->patcher.mcount);
	pool_wake(&live->patcher.mcount->registry.decoder.pool);
	end = clock_now();
	live->next_drain = end + MAX(end - start, DRAIN_PERIOD);
	live->is_draining = false;
}

/* The records that the old patches write until they are replaced are read by the new plan. */
static void replan(struct live_hooks *live, struct binary *binary)
{
	struct binaries *binaries = &live->patcher.mcount->recorder->binaries;
	struct patches patches = { 0 };
	struct plan *plan;

	progress_watch((struct progress_watcher){ drain, live });
	plan = build_plan(binaries, binary, binary->first_function, &patches);
	progress_watch((struct progress_watcher){ 0 });
	plan_free(binary->plan);
	patches_free(&binary->patches);
	binary->plan = plan;
	binary->patches = patches;
	live_binary(binary)->must_replan = false;
	binaries_note_problems(binaries, binary);
	capture_plan(binaries->capture, binary);
}

static void shed(struct live_hooks *live, const shed_vec *functions)
{
	struct mcount *mcount = live->patcher.mcount;
	struct decoder *decoder = &mcount->registry.decoder;
	struct tasks *tasks = decoder->tasks;
	name_vec names = { 0 };

	vec_each(function, functions) {
		const struct callee *callee = &decoder->callees.items[function->number];
		struct live_binary *own = live_binary(callee->binary);

		own->running.is_dropped = own->is_dropped =
			own->is_dropped ?:
				allocate_array(bool, callee->binary->module->functions.count);
		own->is_dropped[callee->function] = own->must_replan = true;
	}
	for (size_t i = 0; i < tasks->binaries->all.count; i++)
		if (live_binary(tasks->binaries->all.items[i])->must_replan)
			replan(live, tasks->binaries->all.items[i]);
	vec_each(function, functions)
		dropping_note_function(tasks, decoder->callees.items[function->number].binary,
				       decoder->callees.items[function->number].function,
				       function->rate, &names);
	table_clear(&mcount->channel.patch_samples, vec_delete);
	decoder->callees.count = 0;
	decoder_learn_functions(decoder);
	table_each(slot, &mcount->registry.by_task)
		task_input(((struct stream *)slot->value)->task, INPUT_PROBES_REMOVED);
	dropping_mark(tasks_find(tasks, live->budget.last_task), "dropped", &names);
	vec_free(&names);
	live->patcher.generation++;
	patcher_review(&live->patcher);
	hook_budget_restart(&live->budget);
}

static void keep_to_budget(struct live_hooks *live)
{
	shed_vec functions = { 0 };

	hook_budget_review(&live->budget, &functions);
	if (functions.count)
		shed(live, &functions);
	vec_free(&functions);
}

static void refuse(pid_t process, int status)
{
	char *reason = text_copy(failure());

	fail(-status, "cannot attach to process %d: %s", process, reason);
	free(reason);
}

/* A process that cannot be traced is left out, with a notice; for the last of all, this fails. */
static int start(void *engine)
{
	struct live_hooks *live = engine;
	struct mcount *mcount = live->patcher.mcount;
	struct target *target = &mcount->recorder->target;
	index_vec ids = process_set_list(&target->processes), traced = { 0 };
	int status = mcount_begin(mcount), refusal = 0;

	vec_each(id, &ids) {
		if (status || table_get(&mcount->registry.by_task, *id))
			continue;
		refusal = patcher_attach(&live->patcher, (pid_t)*id);
		if (!refusal) {
			vec_push(&traced, *id);
			mcount_take_all(mcount);
			keep_to_budget(live);
			continue;
		}
		refuse((pid_t)*id, refusal);
		if (refusal != -ESRCH && (traced.count || id != vec_last(&ids)))
			notice("%s", failure());
	}
	if (!status && !traced.count)
		status =
			refusal == -ESRCH ? process_set_fail_as_ended(&target->processes) : refusal;
	if (!status) {
		mcount_note_sources(mcount);
		target->description = process_set_describe(&target->processes, &traced);
		mcount->recorder->tasks.started = true;
		notice("tracing %s", target->description);
	}
	vec_free(&ids);
	vec_free(&traced);
	return status;
}

static bool work(void *engine, bool idle)
{
	struct live_hooks *live = engine;

	idle = mcount_engine.work(live->patcher.mcount, idle);
	keep_to_budget(live);
	if (clock_now() - live->reviewed < REVIEW_PERIOD)
		return idle;
	patcher_review(&live->patcher);
	live->reviewed = clock_now();
	if (live->patcher.fence && live->reviewed - live->patcher.fence_time > FENCE_LINGERS)
		fence_detach(live->patcher.fence);
	return idle;
}

static bool has_tasks(void *engine)
{
	struct mcount *mcount = ((struct live_hooks *)engine)->patcher.mcount;

	return mcount->registry.by_task.count || (!mcount->recorder->target.processes.no_children &&
						  pool_is_in_use(&mcount->registry.decoder.pool));
}

/* What happens while the patches are being taken out is no part of the trace. */
static void stop(void *engine)
{
	struct live_hooks *live = engine;
	struct mcount *mcount = live->patcher.mcount;
	uint64_t end = clock_now();

	pool_leave(&mcount->registry.decoder.pool);
	mcount_take_all_before(mcount, end);
	adoption_end_waits(mcount, end);
	patcher_withdraw_all(&live->patcher);
	mcount_finish(mcount, false, end);
	hook_budget_report(&live->budget);
	catalog_add_fact(&mcount->recorder->catalog, "longest pause", "%.3f ms",
			 (double)live->patcher.longest_pause / MILLISECOND);
}

static void destroy(void *engine)
{
	struct live_hooks *live = engine;

	fence_free(live->patcher.fence);
	hook_budget_free(&live->budget);
	if (live->patcher.mcount)
		mcount_engine.destroy(live->patcher.mcount);
	free(live);
}

void live_hooks_clean_up(pid_t process)
{
	struct fence *fence = NULL;

	if (!injection_has_leftovers(process))
		return;
	if (fence_load(&fence) || fence_attach(fence) || injection_clean_up(process, fence))
		notice("cannot take out the patches that were left in process %d: %s", process,
		       failure());
	fence_free(fence);
}

static const struct instrumenter instrumenter = { .binary_size = sizeof(struct live_binary),
						  .process_size = sizeof(struct live_process),
						  .task_size = sizeof(struct hooked_task),
						  .plan = plan_patches,
						  .end_events = mcount_end_events,
						  .free = free_plans };

const struct engine_type live_hooks_engine = { &instrumenter, create, start,  work,
					       has_tasks,     stop,   destroy };
