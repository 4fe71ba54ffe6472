#include "user/store/event_chunk.h"

void event_encoder_begin(struct event_encoder *encoder, uint32_t name, const event_vec *frames)
{
	encoder->name = name;
	encoder->open_frames = frames->count;
	vec_each(frame, frames)
		event_encoder_put(encoder, frame);
}

static void put_operation(byte_vec *operations, const struct event *event)
{
	bool is_frame = event->kind == EVENT_ENTRY || event->kind == EVENT_EXIT;
	unsigned manner = is_frame ? event->manner : event->hidden;

	if (event->kind == EVENT_ENTRY && manner == ENTRY_CALLED) {
		bytes_put_number(operations, (uint64_t)event->function << 1 | OPERATION_CALL);
		return;
	}
	bytes_put_number(operations,
			 manner << OPERATION_MANNER_SHIFT | event->kind << OPERATION_KIND_SHIFT);
	if (event->kind != EVENT_EXIT)
		bytes_put_number(operations, is_frame ? event->function : event->value);
}

void event_encoder_put(struct event_encoder *encoder, const struct event *event)
{
	put_operation(&encoder->operations, event);
	bytes_put_number(&encoder->times, event->time - encoder->time);
	bytes_put_number(&encoder->overheads, event->overhead - encoder->overhead);
	encoder->time = event->time;
	encoder->overhead = event->overhead;
}

static void move_column(byte_vec *payload, byte_vec *column)
{
	bytes_put_number(payload, column->count);
	vec_append(payload, column->items, column->count);
	vec_free(column);
}

void event_encoder_finish(struct event_encoder *encoder, byte_vec *payload)
{
	bytes_put_number(payload, encoder->name);
	bytes_put_number(payload, encoder->open_frames);
	move_column(payload, &encoder->operations);
	move_column(payload, &encoder->times);
	move_column(payload, &encoder->overheads);
	*encoder = (struct event_encoder){ 0 };
}

bool event_decoder_begin(struct event_decoder *decoder, const byte_vec *payload)
{
	struct scanner scanner = scanner_over(payload->items, payload->count);

	decoder->time = decoder->overhead = 0;
	decoder->name = scan_number(&scanner);
	decoder->open_frames = scan_number(&scanner);
	decoder->operations = scan_part(&scanner, scan_number(&scanner));
	decoder->times = scan_part(&scanner, scan_number(&scanner));
	decoder->overheads = scan_part(&scanner, scan_number(&scanner));
	return !scanner.overrun;
}
