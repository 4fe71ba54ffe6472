#include "user/store/task_reader.h"

#include "user/base/progress.h"
#include "user/store/catalog_upgrade.h"
#include "user/store/chunk_index.h"
#include "user/store/read_ahead.h"

/* An estimate of what an open frame takes, here and in the model together. */
#define MEMORY_A_FRAME 160

struct task_reader {
	struct reader *reader;
	const struct task_chunks *chunks;
	size_t next_chunk;
	uint32_t next_sequence, name;
	byte_vec payload;
	struct event_decoder decoder;
	read_ahead ahead;
	size_t chunks_read;
	struct decoded_runs runs; /* the chunk's, if it was read ahead; or else the last one */
	size_t next_run;
	bool has_all_runs;
	const struct plain_event *plain, *plain_end; /* what is left of a run behind the decoder */
	event_vec frames, restated;
	struct event early_event; /* the last before the task's start that could end a wait */
	event_vec repairs; /* come out before the decoder's events */
	size_t next_repair;
	uint64_t time, overhead; /* of the last event that came out */
	size_t most_frames, largest_payload;
	bool broken; /* something was lost since then */
	bool skipping; /* the chunks before the next were passed over on purpose */
	bool finished;
	bool has_repaired; /* the last event was one of the repairs */
};

struct task_reader *reader_begin_task(struct reader *reader, uint32_t number)
{
	static const struct task_chunks no_chunks;
	struct task_reader *task = allocate(struct task_reader);

	task->reader = reader;
	task->chunks = table_get(&reader->tasks, number) ?: &no_chunks;
	task->name = reader->catalog.tasks.items[number].name;
	task->time = reader_task_start(reader, number);
	return task;
}

static uint64_t memory_of(const struct task_reader *task)
{
	return task->most_frames * MEMORY_A_FRAME + task->largest_payload;
}

/* Chunks that compress well could make a small file take any amount. */
static bool claim_memory(struct task_reader *task, size_t payload)
{
	struct reader *reader = task->reader;

	reader->memory -= memory_of(task);
	task->most_frames = MAX(task->most_frames, task->frames.count);
	task->largest_payload = MAX(task->largest_payload, payload);
	reader->memory += memory_of(task);
	if (reader->scan.memory + reader->memory >
	    MEMORY_LIMIT + MEMORY_A_FILE_BYTE * (uint64_t)reader->size)
		reader->passed = PAST_MEMORY_LIMIT;
	return !reader->passed;
}

void task_reader_end(struct task_reader *task)
{
	task->reader->memory -= memory_of(task);
	read_ahead_cancel(&task->ahead, task->reader);
	plain_runs_free(&task->runs);
	vec_free(&task->payload);
	vec_free(&task->frames);
	vec_free(&task->restated);
	vec_free(&task->repairs);
	free(task);
}

static bool accept_entry(const struct task_reader *task, const struct event *event)
{
	return event->function < task->reader->catalog.functions.count &&
	       event->manner <= ENTRY_EARLIER;
}

static bool accept_note(struct task_reader *task, struct event *event)
{
	bool has_text = event->kind == EVENT_GAP || event->kind == EVENT_TASK_NAME;

	if (event_is_switch(event))
		return event->manner <= SWITCH_PREEMPTED;
	if (event->kind > EVENT_TOPIC_INSTANT ||
	    (has_text && event->value >= task->reader->catalog.texts.count))
		return false;
	if (event->kind == EVENT_GAP) {
		if (task->reader->version < FIRST_TYPED_VERSION)
			event->manner = catalog_upgrade_gap(
				task->reader->catalog.texts.items[event->value]);
		return event->manner <= GAP_BUDGET;
	}
	if (event->kind == EVENT_TASK_NAME)
		task->name = event->value;
	event->hidden = event->manner & 1;
	event->manner = 0;
	return true;
}

static bool decode(struct task_reader *task, struct event *event)
{
	if (!event_decoder_next(&task->decoder, event))
		return false;
	if (event->kind == EVENT_ENTRY) {
		if (!accept_entry(task, event))
			return false;
		vec_push(&task->frames, *event);
		return true;
	}
	if (event->kind != EVENT_EXIT)
		return accept_note(task, event);
	if (!task->frames.count || event->manner > EXIT_UNSHOWN)
		return false;
	event->function = task->frames.items[--task->frames.count].function;
	return true;
}

/* Applies the events before the task's start to the restated frames. Keeps the last switch. */
static bool pass_over_early(struct task_reader *task)
{
	struct event_decoder ahead = task->decoder;
	struct event event;

	while (!event_decoder_is_done(&ahead) && event_decoder_next(&ahead, &event) &&
	       event.time < task->chunks->start) {
		if (event.kind == EVENT_ENTRY && accept_entry(task, &event))
			vec_push(&task->restated, event);
		else if (event.kind == EVENT_EXIT && task->restated.count)
			task->restated.count--;
		else if (event_is_frame(&event))
			return false;
		else if (event.kind == EVENT_TASK_NAME)
			ahead.name = event.value;
		if (event_ends_wait(&event))
			task->early_event = event;
		task->decoder = ahead;
	}
	return true;
}

/* Frames that began before the task's kept events get its start time and ENTRY_EARLIER. */
static void clip_restated(struct task_reader *task)
{
	struct event_decoder ahead = task->decoder;
	event_vec *frames = &task->restated;
	struct event next = { 0 };
	size_t count = 0;

	while (count < frames->count && frames->items[count].time < task->chunks->start)
		count++;
	if (count < frames->count)
		next = frames->items[count];
	else if (event_decoder_is_done(&ahead) || !event_decoder_next(&ahead, &next))
		next.overhead = task->decoder.overhead;
	for (struct event *frame = frames->items; count; count--, frame++) {
		frame->time = task->chunks->start;
		frame->overhead = next.overhead;
		frame->manner = ENTRY_EARLIER;
	}
}

static bool decode_opening(struct task_reader *task)
{
	struct event entry;

	if (!event_decoder_begin(&task->decoder, &task->payload))
		return false;
	task->restated.count = 0;
	while (task->restated.count < task->decoder.open_frames) {
		if (!event_decoder_next(&task->decoder, &entry) || entry.kind != EVENT_ENTRY ||
		    !accept_entry(task, &entry))
			return false;
		vec_push(&task->restated, entry);
	}
	task->early_event = (struct event){ 0 };
	if (task->chunks->begins_late) {
		if (!pass_over_early(task))
			return false;
		clip_restated(task);
	}
	return task->decoder.name < task->reader->catalog.texts.count;
}

static size_t count_shared_frames(const event_vec *a, const event_vec *b)
{
	size_t i = 0;

	while (i < a->count && i < b->count && a->items[i].function == b->items[i].function &&
	       a->items[i].time == b->items[i].time)
		i++;
	return i;
}

/* Queues events that turn the known stack into the chunk's. Untimed ones get the last time. */
static void repair_stack(struct task_reader *task)
{
	size_t shared = count_shared_frames(&task->frames, &task->restated);

	if (!task->broken && shared == task->frames.count && shared == task->restated.count)
		return;
	if (task->broken || !task->skipping) {
		task->reader->damaged = task->reader->lacks_events = true;
		vec_push(&task->repairs, (struct event){ .kind = EVENT_DAMAGED });
	}
	task->broken = false;
	while (task->frames.count > shared) {
		struct event exit = { .kind = EVENT_EXIT, .manner = EXIT_UNOBSERVED };

		exit.function = task->frames.items[--task->frames.count].function;
		vec_push(&task->repairs, exit);
	}
	for (size_t i = shared; i < task->restated.count; i++) {
		vec_push(&task->repairs, task->restated.items[i]);
		vec_push(&task->frames, task->restated.items[i]);
	}
}

static void repair_name(struct task_reader *task)
{
	struct event rename = { .kind = EVENT_TASK_NAME, .hidden = true };

	if (task->decoder.name == task->name)
		return;
	rename.value = task->name = task->decoder.name;
	vec_push(&task->repairs, rename);
}

static void abandon_chunk(struct task_reader *task)
{
	task->decoder = (struct event_decoder){ 0 };
	task->broken = true;
}

static void mark_gap(struct task_reader *task, uint32_t text)
{
	vec_push(&task->repairs, (struct event){ .kind = EVENT_GAP, .value = text });
}

/* Whoever reads only a task's first chunk, or only one after a seek, has none read ahead. */
static bool read_payload(struct task_reader *task, off_t offset, const struct chunk_header *header)
{
	struct reader *reader = task->reader;

	plain_runs_clear(&task->runs);
	task->next_run = 0;
	task->has_all_runs =
		read_ahead_take(&task->ahead, reader, offset, &task->payload, &task->runs);
	if (task->chunks_read++)
		read_ahead_request(&task->ahead, reader, task->chunks, task->next_chunk);
	return task->has_all_runs ||
	       chunk_payload_read(reader->fd, offset, header, reader->decompressor, &task->payload);
}

static void load_chunk(struct task_reader *task, off_t offset)
{
	struct reader *reader = task->reader;
	struct chunk_header header = { 0 };
	bool begins_late = task->chunks->begins_late && task->next_chunk == 1;

	if (!chunk_header_read(reader->fd, offset, &header) ||
	    !claim_memory(task, header.payload_size) || !read_payload(task, offset, &header) ||
	    !decode_opening(task)) {
		chunk_index_note_lost_events(reader, offset, &header);
		abandon_chunk(task);
		return;
	}
	progress_advance(CHUNK_HEADER_SIZE + header.stored_size);
	task->skipping |= begins_late;
	task->broken |= header.sequence != task->next_sequence && !task->skipping;
	task->next_sequence = header.sequence + 1;
	if (header.flags & CHUNK_FOLLOWS_GAP && reader->has_gaps) {
		mark_gap(task, reader->left_out_text);
		task->skipping = true;
	}
	repair_stack(task);
	if (begins_late && task->frames.count && vec_last(&task->frames)->time > header.first_time)
		mark_gap(task, reader->discarded_text);
	repair_name(task);
	if (task->early_event.kind == EVENT_SWITCH_OUT && accept_note(task, &task->early_event))
		vec_push(&task->repairs, task->early_event);
	task->skipping = false;
}

/* A task without a last chunk lost it to damage, unless the recorder simply never wrote one. */
static bool has_lost_its_end(const struct task_reader *task)
{
	const struct task_chunks *chunks = task->chunks;

	if (!chunks->places.count)
		return task->reader->last_hole;
	return !chunks->ended &&
	       ((task->reader->complete && !(task->reader->end_flags & END_LEAVES_TASKS)) ||
		task->reader->last_hole > vec_last(&chunks->places)->offset);
}

static bool refill(struct task_reader *task)
{
	if (task->finished || task->reader->passed)
		return false;
	task->repairs.count = task->next_repair = 0;
	if (task->next_chunk < task->chunks->places.count) {
		load_chunk(task, task->chunks->places.items[task->next_chunk++].offset);
		return true;
	}
	read_ahead_cancel(&task->ahead, task->reader);
	task->finished = true;
	task->broken |= has_lost_its_end(task);
	task->restated.count = 0;
	if (task->broken)
		repair_stack(task);
	return true;
}

void task_reader_seek(struct task_reader *task, uint64_t time)
{
	while (task->next_chunk + 1 < task->chunks->places.count &&
	       task->chunks->places.items[task->next_chunk + 1].last_time < time) {
		task->next_chunk++;
		task->skipping = true;
	}
}

/* No branch chooses between a call and a return: a return writes a frame that nobody reads. */
static size_t expand_plain(struct task_reader *task, struct event *events, size_t room)
{
	size_t count = MIN(room, (size_t)(task->plain_end - task->plain));
	const struct plain_event *plain = task->plain;
	uint64_t time = task->time, overhead = task->overhead;
	struct event *above;

	vec_reserve(&task->frames, task->frames.count + count);
	above = task->frames.items + task->frames.count;
	for (struct event *event = events; event < events + count; event++, plain++) {
		size_t is_call = plain_is_call(plain);

		above->time = time += plain->delay;
		above->function = plain->operation >> 1;
		*event =
			(struct event){ time, overhead, .function = (above + is_call - 1)->function,
					.kind = is_call ^ 1 };
		above += 2 * is_call - 1;
	}
	task->plain = plain;
	task->time = time;
	task->frames.count = above - task->frames.items;
	return count;
}

bool task_reader_next(struct task_reader *task, struct event *event)
{
	if (task->plain != task->plain_end)
		return expand_plain(task, event, 1);
	for (;;) {
		task->has_repaired = task->next_repair < task->repairs.count;
		if (task->has_repaired) {
			*event = task->repairs.items[task->next_repair++];
			break;
		}
		if (event_decoder_is_done(&task->decoder)) {
			if (!refill(task))
				return false;
		} else if (decode(task, event)) {
			break;
		} else {
			abandon_chunk(task);
		}
	}
	if (event->time < task->time)
		event->time = task->time;
	if (event->overhead < task->overhead)
		event->overhead = task->overhead;
	task->time = event->time;
	task->overhead = event->overhead;
	return true;
}

bool task_reader_has_repaired(const struct task_reader *task)
{
	return task->has_repaired;
}

bool reader_marks_loss(const struct reader *reader, const struct event *event)
{
	if (event->kind == EVENT_GAP)
		return reader && reader->has_gaps &&
		       (event->value == reader->discarded_text ||
			event->value == reader->left_out_text);
	return event->kind == EVENT_LOST || event->kind == EVENT_DAMAGED;
}

static const struct decoded_run *find_run(struct task_reader *task)
{
	const uint8_t *place = task->decoder.operations.at;
	struct decoded_runs *runs = &task->runs;

	if (!task->has_all_runs) {
		plain_runs_clear(runs);
		return plain_runs_decode(runs, &task->decoder,
					 task->reader->catalog.functions.count) ?
			       runs->runs.items :
			       NULL;
	}
	for (; task->next_run < runs->runs.count; task->next_run++) {
		const struct decoded_run *run = &runs->runs.items[task->next_run];

		if (run->start >= place)
			return run->start == place ? run : NULL;
	}
	return NULL;
}

/* Moves the decoder past the next run, whose events are then still to be given out; or NULL. */
static const struct decoded_run *begin_run(struct task_reader *task)
{
	struct event_decoder *decoder = &task->decoder;
	const struct decoded_run *run;

	if (task->plain != task->plain_end || task->next_repair < task->repairs.count ||
	    event_decoder_is_done(decoder) || decoder->time != task->time ||
	    decoder->overhead != task->overhead || task->time > INT64_MAX)
		return NULL;
	run = find_run(task);
	if (run && run->closed > task->frames.count) { /* the damage is met event by event */
		task->has_all_runs = true;
		task->next_run = task->runs.runs.count;
		return NULL;
	}
	if (!run)
		return NULL;
	plain_runs_pass(decoder, run);
	task->has_repaired = false;
	task->plain = task->runs.events.items + run->first_event;
	task->plain_end = task->plain + run->events;
	return run;
}

static bool has_memory(struct task_reader *task)
{
	return (task->frames.count <= task->most_frames && !task->reader->passed) ||
	       claim_memory(task, 0);
}

size_t task_reader_fill(struct task_reader *task, struct event *events, size_t room)
{
	if (!has_memory(task))
		return 0;
	begin_run(task);
	return task->plain != task->plain_end ? expand_plain(task, events, room) :
						task_reader_next(task, events);
}

bool task_reader_take_run(struct task_reader *task, uint64_t until, struct plain_run *plain)
{
	const struct decoded_run *run = has_memory(task) ? begin_run(task) : NULL;

	if (!run || task->decoder.time > until)
		return false;
	*plain = (struct plain_run){ task->plain, run->events, task->time, task->overhead };
	task->frames.count -= run->closed;
	for (uint32_t i = 0; i < run->opened; i++) {
		const struct open_frame *frame = &task->runs.opened.items[run->first_opened + i];

		vec_push(&task->frames, { task->time + frame->time, .function = frame->function });
	}
	task->plain = task->plain_end;
	task->time = task->decoder.time;
	return true;
}

struct task_position task_reader_position(const struct task_reader *task)
{
	return (struct task_position){ task->time, task->frames.count };
}

const char *reader_task_name(struct reader *reader, uint32_t number)
{
	struct task_reader *task = reader_begin_task(reader, number);
	struct event event;
	uint32_t name;

	task_reader_seek(task, UINT64_MAX);
	while (task_reader_next(task, &event))
		continue;
	name = task->name;
	task_reader_end(task);
	return reader->catalog.texts.items[name];
}
