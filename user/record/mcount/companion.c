#include "user/record/mcount/companion.h"

#include <errno.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"

static void keep_record(void *context, const struct record *record, size_t size)
{
	struct companion *companion = context;
	uint64_t whole_words = (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);

	vec_append(&companion->records, &whole_words, sizeof(whole_words));
	vec_append(&companion->records, record, whole_words);
	chronicle_take_record(companion->chronicle, record);
	companion->latest = record->time;
	companion->count++;
}

int companion_start(struct companion *companion, struct tasks *tasks)
{
	const struct selection *selection = tasks->binaries->selection;
	int status;

	companion->activities.tasks = tasks;
	if (!selection->kernel.wanted && !kernel_is_privileged())
		return 0;
	if (!kernel_is_privileged())
		return fail(
			EPERM,
			"-k needs CAP_BPF and CAP_PERFMON; run uktrace with sudo, or leave it out");
	status = kernel_load(keep_record, companion, selection, &companion->activities.kernel);
	if (status && !selection->kernel.wanted)
		catalog_add_fact(tasks->binaries->catalog, "note", "waits have no details: %s",
				 failure());
	return selection->kernel.wanted ? status : 0;
}

size_t companion_read(struct companion *companion)
{
	uint64_t now = clock_now();

	if (companion->handed == companion->records.count)
		companion->records.count = companion->handed = 0;
	companion->count = companion->starter = 0;
	while (companion->activities.kernel && kernel_drain(companion->activities.kernel) &&
	       companion->latest < now)
		;
	return companion->count;
}

static void hand_out_loss(struct streams *streams, const struct lost_record *record)
{
	struct task *task = streams_task(streams, record->visible_id);

	if (!task)
		return;
	streams->decoder.tasks->lost += record->loss.hits;
	activities_forget(task);
	streams_notify_known(streams,
			     &(struct task_notice){ { record->head.time, .kind = EVENT_LOST,
						      .value = record->loss.hits },
						    .task = record->visible_id });
}

/* The runtime's calls are not the program's. Until it has greeted, its address is not known. */
static bool is_runtimes_start(struct companion *companion, const struct stream *stream,
			      const struct activity_record *activity)
{
	const struct region *region;

	if (activity->head.kind != RECORD_EXCURSION || stream->greeted >= stream->execed)
		return false;
	if (companion->starter != activity->visible_id) {
		memory_map_free(&companion->regions);
		companion->starter = activity->visible_id;
		companion->regions = memory_map_read((pid_t)companion->starter);
	}
	region = vec_floor(&companion->regions, activity->ip);
	return region && activity->ip < region->end &&
	       !strcmp(text_file_name(region->path), RUNTIME_FILE);
}

/* The runtime sleeps only to wait for the recorder. */
static void relabel_sleep(const struct task *task, struct leaving_record *record)
{
	const struct mapping *mapping = process_mapping(task->process, record->activity.ip);

	if (record->state == WAIT_ASLEEP && mapping && mapping->binary &&
	    mapping->binary->is_runtime)
		record->state = WAIT_HELD;
}

static void hand_out(struct companion *companion, struct streams *streams, void *whole, size_t size)
{
	const struct activity_record *activity = whole;
	const struct record *record = whole;
	struct task_notice notice = { { record->time }, .kind = NOTICE_EXEC };
	struct stream *stream;

	if (record_is_activity(record)) {
		stream = table_get(&streams->by_task, activity->visible_id);
		if (stream && record->kind == RECORD_LEAVING)
			relabel_sleep(stream->task, whole);
		if (stream && !is_runtimes_start(companion, stream, activity) &&
		    activities_translate(&companion->activities, stream->task, activity, size,
					 &notice))
			streams_notify_known(streams, &notice);
	} else if (record->kind == RECORD_LOST) {
		hand_out_loss(streams, whole);
	} else if (record->kind == RECORD_EXIT) {
		const struct task_record *exit = whole;

		if (exit->head.task == exit->process)
			crashes_note(&streams->decoder.tasks->crashes, (pid_t)exit->visible_id,
				     (int)exit->other);
	} else if (record->kind == RECORD_EXEC) {
		notice.task = ((const struct task_record *)whole)->visible_id;
		/* The loader's system calls come before the runtime's greeting. */
		if (!streams->is_greeted &&
		    streams->decoder.tasks->binaries->selection->kernel.wanted)
			streams_bear(streams, notice.task, notice.task, 0, record->time);
		streams_notify_known(streams, &notice);
		stream = table_get(&streams->by_task, notice.task);
		if (stream)
			stream->execed = record->time;
	}
}

static void hand_out_sources(struct streams *streams, uint64_t until)
{
	for (const struct task_notice *notice;
	     (notice = sources_next(&streams->decoder.tasks->sources, until));)
		streams_notify_known(streams, notice);
}

/* A stream sorts by insertion, so one batch after the other would take quadratic time. */
void companion_hand_out(struct companion *companion, struct streams *streams, uint64_t until)
{
	struct sources *sources = &streams->decoder.tasks->sources;

	if (until >= sources->known)
		sources_read(sources);
	while (companion->handed < companion->records.count) {
		uint64_t *size = (uint64_t *)(companion->records.items + companion->handed);
		struct record *record = (void *)(size + 1);

		if (record->time > until)
			break;
		companion->handed += sizeof(*size) + *size;
		hand_out_sources(streams, record->time);
		hand_out(companion, streams, record, *size);
	}
	hand_out_sources(streams, until);
}

void companion_stop(struct companion *companion)
{
	kernel_unload(companion->activities.kernel);
	activities_free(&companion->activities);
	vec_free(&companion->records);
	memory_map_free(&companion->regions);
}
