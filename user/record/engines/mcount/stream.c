#include "user/record/engines/mcount/stream.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/record/host/proc.h"
#include "user/record/tasks/lifecycle.h"

#define MOST_HOLES 64
#define MOST_EARLY_EVENTS 64

/* A signal handler that interrupts a hook mostly returns to it soon. */
#define LONGEST_INTERRUPTION (100 * MILLISECOND)
#define LONGEST_HOLD_UP (10 * SECOND)

/* At most, between a time from the cycle counter and one from the kernel. */
#define CLOCKS_DIFFER (2 * MICROSECOND)

void stream_push(struct stream *stream, const struct side_event *side)
{
	if (side->event.time < stream->start)
		return;
	vec_push(&stream->queue, *side);
	event_keep_values(&vec_last(&stream->queue)->event);
}

/*
 * Returns the time before which records go ahead of an event. The two clocks differ slightly, but
 * no record is written in the kernel or in a wait, so one that seems to be goes to the nearer end.
 */
static uint64_t due_time(const struct stream *stream, const struct side_event *side)
{
	uint64_t time = side->event.time, margin = CLOCKS_DIFFER;

	/* A hook that was pre-empted reads the clock before the wait, and writes behind it. */
	if (side->event.kind == EVENT_SWITCH_IN && stream->is_away)
		return 0;
	if (stream->task->track.kernel_frames.count)
		return time - margin;
	if (!side->origin.is_outer && side->event.kind != EVENT_SWITCH_OUT)
		return time;
	if (merge_count(&stream->queue) > 1 && side[1].event.time - time < 2 * margin)
		margin = (side[1].event.time - time) / 2;
	return time + margin;
}

/* Returns when the next one is due. */
static uint64_t take_events(struct stream *stream, uint64_t until)
{
	for (const struct side_event *next; (next = merge_peek(&stream->queue));) {
		uint64_t due = due_time(stream, next);
		struct side_event side;

		if (due > until || !merge_take(&stream->queue, UINT64_MAX, &side))
			return due;
		if (side.event.kind != EVENT_TOPIC_INSTANT && side.event.kind != EVENT_INSTANT)
			stream->is_away = side.event.kind == EVENT_SWITCH_OUT;
		if (side.kind == SIDE_EXEC)
			lifecycle_exec(stream->task, side.event.time);
		else
			task_take_event(stream->task, &side);
		side_event_free(&side);
	}
	return UINT64_MAX;
}

static uint32_t next_block(const struct decoder *decoder, const struct stream *stream)
{
	uint32_t next =
		__atomic_load_n(&pool_block(&decoder->pool, stream->block)->next, __ATOMIC_ACQUIRE);

	return pool_is_unseen(&decoder->pool, next) ? next : 0;
}

bool stream_is_behind(const struct decoder *decoder, const struct stream *stream)
{
	return stream->block && next_block(decoder, stream);
}

/* The time of a record that was written after this one was begun, or 0. */
static uint64_t overtaken_at(const struct decoder *decoder, const struct stream *stream,
			     const struct hook_record *record)
{
	uint32_t next = next_block(decoder, stream);

	for (size_t i = 1; i <= 3 && stream->at + i < RECORDS_A_BLOCK; i++)
		if (hook_record_what(record + i) > HOOK_DATA)
			return cycles_to_time(&decoder->cycles, record[i].data);
	if (!next)
		return 0;
	record = pool_body(&decoder->pool, next);
	return hook_record_what(record) ? cycles_to_time(&decoder->cycles, record->data) :
					  clock_now();
}

/* Whether the task may still be in its signal handler only because it has not got to run. */
static bool is_held_up(const struct decoder *decoder, const struct stream *stream)
{
	char state;

	if (next_block(decoder, stream) || clock_now() > stream->stuck_since + LONGEST_HOLD_UP)
		return false;
	state = proc_state((pid_t)stream->task->id);
	return state == 'R' || state == 'T';
}

/* A record that is empty though a later one is not was interrupted by a signal handler. */
static bool skip_unfinished(struct decoder *decoder, struct stream *stream,
			    const struct hook_record *record)
{
	uint64_t overtaken = overtaken_at(decoder, stream, record);

	if (!overtaken || hook_record_what(record))
		return false;
	stream->stuck_since = stream->stuck_since ?: MIN(overtaken, clock_now());
	if (!stream->exited && (clock_now() < stream->stuck_since + LONGEST_INTERRUPTION ||
				is_held_up(decoder, stream)))
		return false;
	hook_records_mark_loss(decoder, stream->task, (struct record_loss){ 1 });
	return stream->has_hole = true;
}

/* Keeps a block that an interrupted hook may still write to. Of too many, the oldest is freed. */
static void keep_block_with_hole(struct decoder *decoder, struct stream *stream)
{
	index_vec *blocks = &stream->blocks_with_holes;

	if (blocks->count == MOST_HOLES) {
		pool_free(&decoder->pool, blocks->items[0]);
		memmove(blocks->items, blocks->items + 1, --blocks->count * sizeof(*blocks->items));
	}
	vec_push(blocks, stream->block);
}

/* Mostly the task is about to link its next block, and must be given time for that. */
static uint32_t search_next(const struct decoder *decoder, struct stream *stream)
{
	uint64_t now = clock_now();
	uint32_t next;

	stream->unlinked_since = stream->unlinked_since ?: now;
	if (!stream->exited && now - stream->unlinked_since < LONGEST_INTERRUPTION)
		return 0;
	stream->unlinked_since = now;
	next = pool_find_successor(&decoder->pool, stream->block);
	stream->has_hole |= next != 0; /* the link may still be written */
	return next;
}

static void enter_block(struct decoder *decoder, struct stream *stream, uint32_t block)
{
	decoder->pool.roles[block] = BLOCK_IS_RECORDS;
	stream->block = block;
	stream->at = 0;
	stream->has_hole = false;
	stream->unlinked_since = 0;
}

static void note_loss_after(struct decoder *decoder, struct stream *stream)
{
	hook_records_mark_loss(decoder, stream->task,
			       pool_read_header(&decoder->pool, stream->block).lost_after);
}

static bool turn_block(struct decoder *decoder, struct stream *stream)
{
	uint32_t next = next_block(decoder, stream) ?: search_next(decoder, stream);

	if (!next)
		return false;
	pool_block(&decoder->pool, next)->previous = 0;
	note_loss_after(decoder, stream);
	if (stream->has_hole)
		keep_block_with_hole(decoder, stream);
	else
		pool_free(&decoder->pool, stream->block);
	enter_block(decoder, stream, next);
	return true;
}

void stream_begin(struct decoder *decoder, struct stream *stream, uint32_t block)
{
	enter_block(decoder, stream, block);
	stream->has_written = true;
	hook_records_mark_loss(decoder, stream->task,
			       pool_read_header(&decoder->pool, block).lost_before);
}

/* Whether a record must wait for its task's switch in, which is read once the cutoff is past it. */
static bool awaits_return(struct stream *stream, uint64_t cutoff)
{
	if (stream->is_away) {
		stream->back_by = stream->back_by ?: clock_now();
		stream->is_away = !stream->exited && cutoff <= stream->back_by;
	}
	if (!stream->is_away)
		stream->back_by = 0;
	return stream->is_away;
}

/* Returns false if the block's next record is not there, or not to be taken yet. */
static bool take_some(struct decoder *decoder, struct stream *stream, uint64_t cutoff)
{
	const struct hook_record *first = pool_body(&decoder->pool, stream->block);
	const struct hook_record *record = first + stream->at;
	uint64_t time, horizon;

	if (!hook_record_what(record)) {
		if (!skip_unfinished(decoder, stream, record))
			return false;
		stream->at++;
		stream->stuck_since = 0;
		return true;
	}
	time = record->what == HOOK_DATA || record->what == HOOK_NOTHING ?
		       0 :
		       cycles_to_time(&decoder->cycles, record->data);
	/* A record from the future is garbled. */
	if (time > decoder->cycles.time + SECOND && time > clock_now() + SECOND) {
		hook_records_mark_loss(decoder, stream->task, (struct record_loss){ 1 });
		stream->at++;
		return true;
	}
	if (time >= cutoff && !stream->exited)
		return false;
	horizon = take_events(stream, time);
	if (awaits_return(stream, cutoff))
		return false;
	stream->at = hook_records_take(decoder, stream->task, record, first + RECORDS_A_BLOCK, time,
				       MIN(horizon, cutoff)) -
		     first;
	if (decoder->on_records)
		decoder->on_records(decoder->context, stream->task, record, first + stream->at);
	stream->stuck_since = 0;
	return true;
}

/*
 * A child's first waits belong inside its inherited frames, which come with its first record. It is
 * given a while to write that, which does not run out while it is queued for a processor.
 */
static bool awaits_frames(struct stream *stream, uint64_t cutoff)
{
	const struct event *last =
		merge_peek(&stream->queue) ? &vec_last(&stream->queue)->event : NULL;

	if (!last || stream->exited || stream->hello_time || stream->is_attached ||
	    stream->task->visible_id != stream->task->process->visible_id)
		return false;
	return cutoff < stream->start + LONGEST_INTERRUPTION ||
	       (merge_count(&stream->queue) < MOST_EARLY_EVENTS &&
		(cutoff < last->time + LONGEST_INTERRUPTION ||
		 (last->kind == EVENT_SWITCH_OUT && last->manner == SWITCH_PREEMPTED)));
}

size_t stream_drain(struct decoder *decoder, struct stream *stream, uint64_t cutoff)
{
	size_t taken = 0;

	if (!stream->block && !awaits_frames(stream, cutoff))
		take_events(stream, cutoff);
	while (stream->block && taken < BLOCKS_A_TURN * RECORDS_A_BLOCK) {
		size_t before = stream->at;

		if (before == RECORDS_A_BLOCK ? !turn_block(decoder, stream) :
						!take_some(decoder, stream, cutoff)) {
			if (!stream->stuck_since)
				take_events(stream, cutoff);
			break;
		}
		taken += stream->at > before ? stream->at - before : 0;
	}
	return taken;
}

void stream_exhaust(struct decoder *decoder, struct stream *stream, uint64_t cutoff)
{
	bool exited = stream->exited;

	stream->exited = true;
	for (int turns = 0; turns <= MOST_TURNS; turns++)
		if (!stream_drain(decoder, stream, cutoff))
			break;
	stream->exited = exited;
	if (stream->block) {
		note_loss_after(decoder, stream);
		pool_free(&decoder->pool, stream->block);
		pool_make_room(&decoder->pool);
	}
	vec_each(block, &stream->blocks_with_holes)
		pool_free(&decoder->pool, *block);
	vec_free(&stream->blocks_with_holes);
	stream->block = 0;
}
