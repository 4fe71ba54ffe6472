#include "user/store/plain_runs.h"

#include <endian.h>

#define LONGEST_SHORT_NUMBER 3
#define EACH_LANE 0x0001000100010001ULL

static uint32_t stored_operation(struct plain_event event)
{
	return ((event.operation ^ PLAIN_EXIT) & -(event.operation & OPERATION_CALL)) ^ PLAIN_EXIT;
}

/*
 * Four numbers of up to 14 bits, in the lanes of a word. They are loaded together, since a
 * processor that does not speculate past stores would hold each load until the last number's length
 * is known.
 */
static inline uint8_t *put_four_numbers(uint8_t *at, uint64_t lanes)
{
	uint64_t high = lanes & 0x3f80 * EACH_LANE;
	uint64_t are_long = (high + 0x3fff * EACH_LANE) >> 14 & EACH_LANE;
	uint64_t bytes = (lanes + high) | are_long << 7;

#pragma GCC unroll 4
	for (int shift = 0; shift < 64; shift += 16) {
		uint16_t pair = htole16(bytes >> shift);

		memcpy(at, &pair, sizeof(pair));
		at += 1 + (uint8_t)(are_long >> shift);
	}
	return at;
}

static inline uint64_t low_bytes(uint64_t lanes)
{
	lanes = (lanes | lanes >> 8) & 0x0000ffff0000ffff;
	return (uint32_t)(lanes | lanes >> 16);
}

static void put_numbers(byte_vec *column, const uint16_t *numbers, size_t count)
{
	uint8_t *at;

	vec_reserve(column, column->count + sizeof(*numbers) * count);
	at = column->items + column->count;
	for (size_t i = 0; i < count; i += 8) {
		uint64_t lanes[2];

		memcpy(lanes, numbers + i, sizeof(lanes));
		if ((lanes[0] | lanes[1]) & htole64(0xff80 * EACH_LANE)) {
			at = put_four_numbers(at, le64toh(lanes[0]));
			at = put_four_numbers(at, le64toh(lanes[1]));
			continue;
		}
		lanes[0] =
			htole64(low_bytes(le64toh(lanes[0])) | low_bytes(le64toh(lanes[1])) << 32);
		at = mempcpy(at, lanes, sizeof(*lanes));
	}
	column->count = at - column->items;
}

/* Puts a multiple of eight events, unless a number needs a third byte. Returns how many. */
static size_t put_short_events(struct event_encoder *encoder, const struct plain_event *events,
			       size_t count)
{
	uint16_t operations[LONGEST_PLAIN_RUN], delays[LONGEST_PLAIN_RUN];
	size_t done = 0;

	for (; done + 8 <= count; done += 8) {
		uint32_t all = 0;

		for (size_t i = 0; i < 8; i++) {
			uint32_t operation = stored_operation(events[done + i]);

			operations[done + i] = htole16(operation);
			delays[done + i] = htole16(events[done + i].delay);
			all |= operation | events[done + i].delay;
		}
		if (all >> 14)
			break;
	}
	put_numbers(&encoder->operations, operations, done);
	put_numbers(&encoder->times, delays, done);
	return done;
}

/*
 * Appends the frames that a run leaves open, and fills in what `run` says of frames and time. It
 * walks backwards, to find those few without a store for each of the other calls.
 */
static void summarize(const struct plain_event *events, struct decoded_run *run, frame_vec *frames)
{
	struct open_frame open[LONGEST_PLAIN_RUN];
	uint64_t later = 0;
	size_t opened = 0;
	ptrdiff_t exits = 0;

	for (const struct plain_event *event = events + run->events; event != events;) {
		exits += 1 - 2 * (ptrdiff_t)plain_is_call(--event);
		if (__builtin_expect(exits < 0, 0)) {
			open[opened++] = (struct open_frame){ later, 0, event->operation >> 1 };
			exits = 0;
		}
		later += event->delay;
	}
	run->duration = later;
	run->closed = exits;
	run->first_opened = frames->count;
	run->opened = opened;
	while (opened--)
		vec_push(frames, { later - open[opened].time, 0, open[opened].function });
}

void plain_runs_encode(struct event_encoder *encoder, const struct plain_event *events,
		       size_t count, frame_vec *frames)
{
	struct decoded_run run = { .events = count };

	for (size_t done = 0; done < count;) {
		done += put_short_events(encoder, events + done, count - done);
		for (size_t end = MIN(done + 8, count); done < end; done++) {
			bytes_put_number(&encoder->operations, stored_operation(events[done]));
			bytes_put_number(&encoder->times, events[done].delay);
		}
	}
	summarize(events, &run, frames);
	frames->count = run.first_opened - MIN(run.first_opened, run.closed);
	for (uint32_t i = 0; i < run.opened; i++) {
		struct open_frame frame = frames->items[run.first_opened + i];

		frames->items[frames->count++] =
			(struct open_frame){ encoder->time + frame.time, encoder->overhead,
					     frame.function };
	}
	encoder->events += count;
	encoder->time += run.duration;
}

/* A number of up to LONGEST_SHORT_NUMBER bytes, or else UINT32_MAX. */
static inline uint32_t take_short_number(const uint8_t **at)
{
	uint32_t first = (*at)[0], more = first >> 7, second = (*at)[1] & -more, third;

	*at += 1 + more;
	if (__builtin_expect(second < 0x80, 1))
		return (first & 0x7f) | second << 7;
	third = *(*at)++;
	return third < 0x80 ? (first & 0x7f) | (second & 0x7f) << 7 | third << 14 : UINT32_MAX;
}

bool plain_runs_decode(struct decoded_runs *runs, const struct event_decoder *decoder,
		       size_t functions)
{
	const uint8_t *operations = decoder->operations.at, *times = decoder->times.at;
	size_t room = MIN(scan_left(&decoder->operations), scan_left(&decoder->times)) /
		      LONGEST_SHORT_NUMBER;
	uint32_t limit = 2 * MIN(functions, INT32_MAX);
	struct plain_event *first, *event;

	if (scan_left(&decoder->overheads))
		return false;
	room = MIN(room, LONGEST_PLAIN_RUN);
	vec_reserve(&runs->events, runs->events.count + room);
	first = runs->events.items + runs->events.count;
	for (event = first; event < first + room; event++) {
		const uint8_t *next_operation = operations, *next_time = times;
		uint32_t operation = take_short_number(&next_operation);
		uint32_t delay = take_short_number(&next_time);

		if (operation >= limit || delay == UINT32_MAX ||
		    ((operation ^ PLAIN_EXIT) & ((operation & OPERATION_CALL) - 1)))
			break;
		*event = (struct plain_event){ operation, delay };
		operations = next_operation;
		times = next_time;
	}
	if (event == first)
		return false;
	vec_push(&runs->runs, { decoder->operations.at, operations, times,
				.first_event = runs->events.count, event - first });
	runs->events.count += event - first;
	summarize(first, vec_last(&runs->runs), &runs->opened);
	return true;
}

void plain_runs_pass(struct event_decoder *decoder, const struct decoded_run *run)
{
	decoder->operations.at = run->operations_end;
	decoder->times.at = run->times_end;
	decoder->time += run->duration;
}

void plain_runs_clear(struct decoded_runs *runs)
{
	runs->runs.count = runs->events.count = runs->opened.count = 0;
}

void plain_runs_free(struct decoded_runs *runs)
{
	vec_free(&runs->runs);
	vec_free(&runs->events);
	vec_free(&runs->opened);
}
