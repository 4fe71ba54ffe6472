#include "user/store/event_chunk.h"

#include "user/store/values.h"

void event_encoder_begin(struct event_encoder *encoder, uint32_t name, const frame_vec *frames)
{
	encoder->name = name;
	encoder->open_frames = frames->count;
	vec_each(frame, frames)
		event_encoder_put(encoder, &(struct event){ .time = frame->time,
							    .overhead = frame->overhead,
							    .function = frame->function,
							    .manner = frame->manner });
}

static void put_operation(byte_vec *operations, const struct event *event)
{
	bool has_manner = event_is_frame(event) || event->kind == EVENT_SWITCH_OUT ||
			  event->kind == EVENT_GAP;
	unsigned manner = has_manner ? event->manner : event->hidden;
	unsigned flags = event_values(event) ? OPERATION_HAS_VALUES : 0;

	if (event->kind == EVENT_ENTRY && manner == ENTRY_CALLED && !flags) {
		bytes_put_number(operations, (uint64_t)event->function << 1 | OPERATION_CALL);
		return;
	}
	bytes_put_number(operations, flags | manner << OPERATION_MANNER_SHIFT |
					     event->kind << OPERATION_KIND_SHIFT);
	if (event->kind == EVENT_ENTRY || event->kind == EVENT_TOPIC_INSTANT)
		bytes_put_number(operations, event->function);
	else if (event->kind != EVENT_EXIT && event->kind != EVENT_INSTANT)
		bytes_put_number(operations, event_is_switch(event) ? 0 : event->value);
}

static void put_overhead(struct event_encoder *encoder, uint64_t overhead)
{
	for (; encoder->events_with_overhead < encoder->events; encoder->events_with_overhead++)
		vec_push(&encoder->overheads, 0);
	bytes_put_number(&encoder->overheads, overhead - encoder->overhead);
	encoder->events_with_overhead++;
	encoder->overhead = overhead;
}

void event_encoder_put(struct event_encoder *encoder, const struct event *event)
{
	put_operation(&encoder->operations, event);
	bytes_put_number(&encoder->times, event->time - encoder->time);
	encoder->time = event->time;
	if (event->overhead != encoder->overhead)
		put_overhead(encoder, event->overhead);
	if (event_values(event))
		vec_append(&encoder->values, event->values, values_size(event->values));
	encoder->events++;
}

static void move_column(byte_vec *payload, byte_vec *column)
{
	bytes_put_number(payload, column->count);
	vec_append(payload, column->items, column->count);
	vec_free(column);
}

struct byte_range event_encoder_finish(struct event_encoder *encoder, byte_vec *payload)
{
	struct byte_range times;

	bytes_put_number(payload, encoder->name);
	bytes_put_number(payload, encoder->open_frames);
	move_column(payload, &encoder->operations);
	times.start = payload->count;
	move_column(payload, &encoder->times);
	times.end = payload->count;
	move_column(payload, &encoder->overheads);
	if (encoder->values.count)
		move_column(payload, &encoder->values);
	*encoder = (struct event_encoder){ 0 };
	return times;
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
	decoder->values = scan_part(&scanner, scan_left(&scanner) ? scan_number(&scanner) : 0);
	return !scanner.overrun;
}

bool event_decoder_take_rare(struct event_decoder *decoder, uint64_t operation, struct event *event)
{
	uint64_t operand = 0;

	event->kind = operation >> OPERATION_KIND_SHIFT & OPERATION_KIND_MASK;
	event->manner = operation >> OPERATION_MANNER_SHIFT & OPERATION_MANNER_MASK;
	if (event->kind != EVENT_EXIT && event->kind != EVENT_INSTANT)
		operand = scan_number(&decoder->operations);
	if (event->kind == EVENT_ENTRY || event->kind == EVENT_TOPIC_INSTANT)
		event->function = MIN(operand, UINT32_MAX);
	else if (!event_is_switch(event))
		event->value = operand;
	if (!(operation & OPERATION_HAS_VALUES))
		return true;
	event->values = decoder->values.at;
	scan_part(&decoder->values, scan_number(&decoder->values));
	return !decoder->values.overrun && event_values(event);
}

bool event_chunk_is_too_deep(const byte_vec *payload)
{
	struct event_decoder decoder;
	struct event event;
	int64_t depth = 0;

	if (!event_decoder_begin(&decoder, payload))
		return false;
	while (depth >= 0 && depth <= DEPTH_LIMIT && event_decoder_next(&decoder, &event))
		depth += (event.kind == EVENT_ENTRY) - (event.kind == EVENT_EXIT);
	return depth > DEPTH_LIMIT;
}
