#include "user/record/engines/mcount/bpf_events.h"

#include <errno.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/engines/mcount/stream.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/sources/scheduler/earlier_waits.h"

static void keep_record(void *context, const struct record *record, size_t size)
{
	struct bpf_events *bpf_events = context;
	uint64_t used =
		record->kind == RECORD_SNAPSHOT ? offsetof(struct snapshot_record, stack) : size;
	uint64_t whole_words = (used + sizeof(uint64_t) - 1) & -sizeof(uint64_t);

	vec_append(&bpf_events->records, &whole_words, sizeof(whole_words));
	vec_append(&bpf_events->records, record, whole_words);
	task_events_take_record(bpf_events->task_events, record);
	bpf_events->latest = record->time;
	bpf_events->count++;
}

int bpf_events_start(struct bpf_events *bpf_events, struct task_registry *registry)
{
	struct tasks *tasks = registry->decoder.tasks;
	const struct selection *selection = tasks->binaries->selection;
	struct bpf_session *bpf;
	int status;

	registry->read_events = bpf_events_read;
	registry->dispatch_events = bpf_events_dispatch;
	registry->context = bpf_events;
	if (!selection->kernel.wanted && !kernel_is_privileged())
		return 0;
	if (!kernel_is_privileged())
		return fail(
			EPERM,
			"-k needs CAP_BPF and CAP_PERFMON; run uktrace with sudo, or leave it out");
	status = bpf_session_load(keep_record, bpf_events, selection, false, &bpf);
	if (!status)
		kernel_activity_init(&bpf_events->kernel_activity, tasks, bpf);
	else if (!selection->kernel.wanted)
		catalog_add_fact(tasks->binaries->catalog, "note", "waits have no details: %s",
				 failure());
	return selection->kernel.wanted ? status : 0;
}

size_t bpf_events_read(void *context)
{
	struct bpf_events *bpf_events = context;
	uint64_t now = clock_now();

	if (bpf_events->dispatched == bpf_events->records.count)
		bpf_events->records.count = bpf_events->dispatched = 0;
	bpf_events->count = bpf_events->starting_task = 0;
	while (bpf_events->kernel_activity.bpf &&
	       bpf_session_drain(bpf_events->kernel_activity.bpf) && bpf_events->latest < now)
		;
	return bpf_events->count;
}

static void dispatch_loss(struct task_registry *registry, const struct lost_record *record)
{
	struct stream *stream = table_get(&registry->by_task, record->visible_id);

	if (!stream)
		return;
	registry->decoder.tasks->lost += record->loss.hits;
	task_activity_forget(&stream->activity);
	stream_push(stream, &(struct side_event){ { record->head.time, .kind = EVENT_LOST,
						    .value = record->loss.hits } });
}

/* Whether the runtime made a system call before its hello, when its address is not known yet. */
static bool is_runtimes_start(struct bpf_events *bpf_events, const struct stream *stream,
			      const struct activity_record *activity)
{
	const struct region *region;

	if (activity->head.kind != RECORD_KERNEL_ENTRY || stream->hello_time >= stream->exec_time)
		return false;
	if (bpf_events->starting_task != activity->visible_id) {
		memory_map_free(&bpf_events->regions);
		bpf_events->starting_task = activity->visible_id;
		bpf_events->regions = memory_map_read((pid_t)bpf_events->starting_task);
	}
	region = vec_floor(&bpf_events->regions, activity->ip);
	return region && activity->ip < region->end &&
	       !strcmp(text_file_name(region->path), RUNTIME_FILE);
}

/* The task may have woken since it was attached to, and then its switches say all. */
static void begin_earlier_wait(struct bpf_events *bpf_events, struct task_registry *registry,
			       const struct snapshot_record *snapshot)
{
	uintptr_t id =
		(uintptr_t)table_get(&bpf_events->task_events->visible_ids, snapshot->head.task);
	struct stream *stream = table_get(&registry->by_task, id);
	struct side_event side;

	if (stream && snapshot->is_away && stream->activity.scheduling.left < stream->start &&
	    earlier_waits_translate(&bpf_events->kernel_activity, stream->task, &stream->activity,
				    snapshot, stream->start, &side))
		stream_push(stream, &side);
}

static void dispatch(struct bpf_events *bpf_events, struct task_registry *registry, void *whole,
		     size_t size)
{
	const struct activity_record *activity = whole;
	const struct record *record = whole;
	struct leaving_record *leaving = whole;
	struct side_event side = { { record->time }, .kind = SIDE_EXEC };
	struct stream *stream;

	if (record_is_activity(record)) {
		stream = table_get(&registry->by_task, activity->visible_id);
		/* The runtime sleeps only to wait for the recorder. */
		if (stream && record->kind == RECORD_LEAVING && leaving->state == WAIT_ASLEEP &&
		    space_is_runtime(stream->task->track.space, activity->ip))
			leaving->state = WAIT_HELD;
		if (stream && !is_runtimes_start(bpf_events, stream, activity) &&
		    kernel_activity_translate(&bpf_events->kernel_activity,
					      stream->task->track.space, &stream->activity,
					      activity, size, &side))
			registry_push_known(registry, &side);
	} else if (record->kind == RECORD_SNAPSHOT) {
		begin_earlier_wait(bpf_events, registry, whole);
	} else if (record->kind == RECORD_LOST) {
		dispatch_loss(registry, whole);
	} else if (record->kind == RECORD_EXIT) {
		const struct task_record *exit = whole;

		if (exit->head.task == exit->process)
			crashes_note(&registry->decoder.tasks->crashes, (pid_t)exit->visible_id,
				     (int)exit->other);
	} else if (record->kind == RECORD_EXEC) {
		side.task = ((const struct task_record *)whole)->visible_id;
		/* The loader's system calls come before the runtime's hello. */
		if (!registry->has_runtime_started &&
		    registry->decoder.tasks->binaries->selection->kernel.wanted)
			registry_add_task(registry, side.task, side.task, 0, record->time);
		registry_push_known(registry, &side);
		stream = table_get(&registry->by_task, side.task);
		if (stream)
			stream->exec_time = record->time;
	}
}

/* The sources are read last, so an event behind the cutoff may come before its task's birth. */
static void dispatch_sources(struct task_registry *registry, uint64_t until)
{
	struct sources *sources = &registry->decoder.tasks->sources;
	VEC(struct side_event) early = { 0 };

	for (struct side_event side; sources_take(sources, until, &side);) {
		if (side.event.time >= registry->cutoff &&
		    !table_get(&registry->by_task, side.task)) {
			vec_push(&early, side);
			continue;
		}
		registry_push_known(registry, &side);
		side_event_free(&side);
	}
	vec_append(&sources->queue, early.items, early.count);
	vec_free(&early);
}

void bpf_events_dispatch(void *context, uint64_t until)
{
	struct bpf_events *bpf_events = context;
	struct task_registry *registry = bpf_events->task_events->channel->registry;

	while (bpf_events->dispatched < bpf_events->records.count) {
		uint64_t *size = (uint64_t *)(bpf_events->records.items + bpf_events->dispatched);
		struct record *record = (void *)(size + 1);

		if (record->time > until)
			break;
		bpf_events->dispatched += sizeof(*size) + *size;
		dispatch(bpf_events, registry, record, *size);
	}
	dispatch_sources(registry, until);
}

void bpf_events_stop(struct bpf_events *bpf_events)
{
	bpf_session_unload(bpf_events->kernel_activity.bpf);
	kernel_activity_free(&bpf_events->kernel_activity);
	vec_free(&bpf_events->records);
	memory_map_free(&bpf_events->regions);
}
