#include "user/store/task_reader.h"

#include "user/base/progress.h"
#include "user/store/catalog_upgrade.h"
#include "user/store/chunk_index.h"
#include "user/store/event_chunk.h"

/* An estimate of what an open frame takes, here and in the model together. */
#define MEMORY_A_FRAME 160

struct task_reader {
	struct reader *reader;
	const struct task_chunks *chunks;
	size_t next_chunk;
	uint32_t next_sequence, name;
	byte_vec payload;
	struct event_decoder decoder;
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

static void load_chunk(struct task_reader *task, off_t offset)
{
	struct reader *reader = task->reader;
	struct chunk_header header = { 0 };
	bool begins_late = task->chunks->begins_late && task->next_chunk == 1;

	if (!chunk_header_read(reader->fd, offset, &header) ||
	    !claim_memory(task, header.payload_size) ||
	    !chunk_payload_read(reader->fd, offset, &header, reader->decompressor,
				&task->payload) ||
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

bool task_reader_next(struct task_reader *task, struct event *event)
{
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

/* A number of up to three bytes, or else UINT32_MAX. */
static inline uint32_t take_short_number(const uint8_t **at)
{
	uint32_t first = (*at)[0], more = first >> 7, second = (*at)[1] & -more, third;

	*at += 1 + more;
	if (__builtin_expect(second < 0x80, 1))
		return (first & 0x7f) | second << 7;
	third = *(*at)++;
	return third < 0x80 ? (first & 0x7f) | (second & 0x7f) << 7 | third << 14 : UINT32_MAX;
}

/*
 * Decodes ordinary calls and returns for as long as nothing needs a closer look. No branch chooses
 * between the two: a return writes a frame that nobody reads.
 */
static size_t decode_plain(struct task_reader *task, struct event *events, size_t room)
{
	struct event_decoder *decoder = &task->decoder;
	const uint8_t *operations = decoder->operations.at, *times = decoder->times.at;
	uint32_t limit = 2 * MIN(task->reader->catalog.functions.count, INT32_MAX);
	uint64_t time = decoder->time, overhead = decoder->overhead;
	struct event *event = events, *above;

	if (task->next_repair < task->repairs.count || scan_left(&decoder->overheads) ||
	    time != task->time || overhead != task->overhead || time > INT64_MAX)
		return 0;
	room = MIN(room, MIN(scan_left(&decoder->operations), scan_left(&decoder->times)) / 3);
	vec_reserve(&task->frames, task->frames.count + room);
	above = task->frames.items + task->frames.count;
	for (const struct event *bottom = task->frames.items;
	     event < events + room && above > bottom; event++) {
		const uint8_t *next_operation = operations, *next_time = times;
		uint32_t operation = take_short_number(&next_operation),
			 delay = take_short_number(&next_time);
		size_t is_call = operation & OPERATION_CALL;

		if (operation >= limit || delay == UINT32_MAX ||
		    ((operation ^ PLAIN_EXIT) & (is_call - 1)))
			break;
		above->time = time += delay;
		above->function = operation >> 1;
		*event = (struct event){ .time = time,
					 .overhead = overhead,
					 .function = (above + is_call - 1)->function,
					 .kind = is_call ^ 1 };
		above += 2 * is_call - 1;
		operations = next_operation;
		times = next_time;
	}
	task->has_repaired = false;
	decoder->operations.at = operations;
	decoder->times.at = times;
	task->time = decoder->time = time;
	task->frames.count = above - task->frames.items;
	return event - events;
}

size_t task_reader_fill(struct task_reader *task, struct event *events, size_t room)
{
	if ((task->frames.count > task->most_frames || task->reader->passed) &&
	    !claim_memory(task, 0))
		return 0;
	return decode_plain(task, events, room) ?: task_reader_next(task, events);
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
