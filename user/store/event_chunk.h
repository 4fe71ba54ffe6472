/*
 * The payload of an events chunk. It opens with the task's name and the entries of the frames that
 * are open, so that it can be understood without the chunks before it.
 */
#pragma once

#include "user/store/event.h"
#include "user/store/format.h"

/* The low bit of an operation marks an ordinary call, the commonest event that has an operand. */
#define OPERATION_CALL 0x1
#define OPERATION_KIND_SHIFT 1
#define OPERATION_KIND_MASK 0xf
#define OPERATION_MANNER_SHIFT 5
#define OPERATION_MANNER_MASK 0x7
#define OPERATION_HAS_VALUES 0x100
#define PLAIN_EXIT (EVENT_EXIT << OPERATION_KIND_SHIFT)
#define SMALLEST_EVENT 2 /* bytes: an operation and a time */

struct open_frame {
	uint64_t time, overhead;
	uint32_t function, manner;
};

typedef VEC(struct open_frame) frame_vec;

struct event_encoder {
	byte_vec operations, times, overheads, values;
	uint64_t time, overhead;
	uint32_t name;
	size_t open_frames;
	size_t events, events_with_overhead; /* the latter column leaves out its last zeroes */
};

struct event_decoder {
	struct scanner operations, times, overheads, values;
	uint64_t time, overhead;
	uint64_t name, open_frames;
};

/* Starts a chunk in a zeroed encoder. */
void event_encoder_begin(struct event_encoder *encoder, uint32_t name, const frame_vec *frames);
void event_encoder_put(struct event_encoder *encoder, const struct event *event);

/* Appends the chunk's payload, and leaves the encoder zeroed. Returns where the times lie in it. */
struct byte_range event_encoder_finish(struct event_encoder *encoder, byte_vec *payload);

/* Returns false if the payload is malformed. It must last as long as the decoder. */
bool event_decoder_begin(struct event_decoder *decoder, const byte_vec *payload);

static inline bool event_decoder_is_done(const struct event_decoder *decoder)
{
	return !scan_left(&decoder->operations);
}

/* Whether more than DEPTH_LIMIT frames are open anywhere in a payload. */
bool event_chunk_is_too_deep(const byte_vec *payload);

/* The slow path of event_decoder_next(). */
bool event_decoder_take_rare(struct event_decoder *decoder, uint64_t operation,
			     struct event *event);

/*
 * Returns false if the columns are malformed. No kind, manner, function or operand has been
 * checked, and an exit has no function yet. Values lie in the payload.
 */
static inline bool event_decoder_next(struct event_decoder *decoder, struct event *event)
{
	uint64_t operation = scan_number(&decoder->operations);

	decoder->time += scan_number(&decoder->times);
	if (scan_left(&decoder->overheads))
		decoder->overhead += scan_number(&decoder->overheads);
	*event = (struct event){ .time = decoder->time, .overhead = decoder->overhead };
	if (operation & OPERATION_CALL)
		event->function = MIN(operation >> 1, UINT32_MAX);
	else if (operation == PLAIN_EXIT)
		event->kind = EVENT_EXIT;
	else if (!event_decoder_take_rare(decoder, operation, event))
		return false;
	return !decoder->operations.overrun && !decoder->times.overrun &&
	       !decoder->overheads.overrun;
}
