#include "user/import/ftrace_pages.h"

#include <traceevent/event-parse.h>
#include <traceevent/kbuffer.h>

#include "user/base/bytes.h"
#include "user/base/text.h"

/* kbuffer trusts a page, and may look this far behind the end of a damaged one. */
#define OVERREACH 64

#define INTERRUPT_FLAGS 0x48 /* an ordinary one, or one that cannot be masked */

struct common_fields {
	uint16_t type;
	uint8_t flags, preempt_count;
	uint32_t task;
};

struct call_format {
	int type;
	const struct tep_format_field *function, *depth;
};

struct ftrace_decoder {
	struct tep_handle *formats;
	struct kbuffer *reader;
	struct call_format calls[FTRACE_EXIT + 1];
	byte_vec page;
};

struct ftrace_decoder *ftrace_decoder_create(void)
{
	struct ftrace_decoder *decoder = allocate(struct ftrace_decoder);

	decoder->formats = tep_alloc();
	decoder->reader = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE);
	if (!decoder->formats || !decoder->reader)
		abort(); /* as for any allocation */
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(decoder->formats, sizeof(uint64_t));
	return decoder;
}

void ftrace_decoder_free(struct ftrace_decoder *decoder)
{
	if (!decoder)
		return;
	tep_free(decoder->formats);
	kbuffer_free(decoder->reader);
	vec_free(&decoder->page);
	free(decoder);
}

bool ftrace_decoder_learn(struct ftrace_decoder *decoder, const char *system, const char *format)
{
	static const char *const names[] = { "funcgraph_entry", "funcgraph_exit" };
	struct tep_event *event = NULL;

	tep_parse_format(decoder->formats, &event, format, strlen(format), system);
	for (size_t i = 0; event && i < ARRAY_SIZE(names); i++) {
		struct call_format call = { event->id, tep_find_field(event, "func"),
					    tep_find_field(event, "depth") };

		if (strcmp(event->name, names[i]) != 0)
			continue;
		if (!call.function || !call.depth)
			return false;
		decoder->calls[i] = call;
	}
	return event;
}

static bool read_field(const struct tep_format_field *field, struct scanner record, uint64_t *value)
{
	if (field->size <= 0 || field->size > (int)sizeof(*value))
		return false;
	scan_part(&record, field->offset);
	*value = scan_fixed(&record, field->size);
	return !record.overrun;
}

static char *describe(struct ftrace_decoder *decoder, const struct tep_event *format,
		      struct scanner record)
{
	struct tep_record whole = { .data = (void *)record.at, .size = (int)scan_left(&record) };
	struct trace_seq details;
	char *text;

	trace_seq_init(&details);
	tep_print_event(decoder->formats, &details, &whole, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&details);
	text = text_format("%s:%s%c%s", format->system, format->name, 0, details.buffer);
	trace_seq_destroy(&details);
	return text;
}

static bool decode_body(struct ftrace_decoder *decoder, int type, struct scanner record,
			struct ftrace_event *event)
{
	const struct tep_event *format;
	uint64_t depth;

	for (event->kind = FTRACE_ENTRY; event->kind <= FTRACE_EXIT; event->kind++) {
		const struct call_format *call = &decoder->calls[event->kind];

		if (!call->function || call->type != type)
			continue;
		if (!read_field(call->function, record, &event->value) ||
		    !read_field(call->depth, record, &depth))
			return false;
		event->depth = depth;
		return true;
	}
	format = tep_find_event(decoder->formats, type);
	event->kind = FTRACE_OTHER;
	event->value = format ? (uintptr_t)describe(decoder, format, record) : 0;
	return format;
}

static void note_loss(int count, const struct ftrace_position *before,
		      const struct ftrace_event *after, ftrace_event_vec *events)
{
	if (before->task && before->task != after->task)
		vec_push(events, { before->time, 0, before->task, .kind = FTRACE_LOST });
	vec_push(events, { after->time, count > 0 ? count : 0, after->task, .kind = FTRACE_LOST });
}

static bool load(struct ftrace_decoder *decoder, const void *page, size_t size)
{
	static const uint8_t zeros[OVERREACH];
	struct scanner header = scanner_over(page, size);
	const uint64_t length_mask = (1 << 27) - 1;

	scan_fixed(&header, sizeof(uint64_t));
	scan_part(&header, scan_fixed(&header, sizeof(uint64_t)) & length_mask);
	if (header.overrun)
		return false;
	decoder->page.count = 0;
	vec_append(&decoder->page, page, size);
	vec_append(&decoder->page, zeros, sizeof(zeros));
	return !kbuffer_load_subbuffer(decoder->reader, decoder->page.items);
}

bool ftrace_decode(struct ftrace_decoder *decoder, const void *page, size_t size,
		   struct ftrace_position *position, ftrace_event_vec *events)
{
	struct kbuffer *reader = decoder->reader;
	const uint8_t *previous = NULL;
	unsigned long long time;
	int missed;

	if (!load(decoder, page, size))
		return false;
	missed = kbuffer_missed_events(reader);
	for (const uint8_t *data = kbuffer_read_event(reader, &time); data;
	     previous = data, data = kbuffer_next_event(reader, &time)) {
		size_t length = (unsigned)kbuffer_event_size(reader);
		struct common_fields common;
		struct ftrace_event event;

		if (data <= previous || length < sizeof(common) ||
		    (size_t)(data - decoder->page.items) + length > size)
			return false;
		memcpy(&common, data, sizeof(common));
		event = (struct ftrace_event){ time, .task = common.task,
					       .in_interrupt = common.flags & INTERRUPT_FLAGS };
		if (missed && !previous)
			note_loss(missed, position, &event, events);
		if (decode_body(decoder, common.type, scanner_over(data, length), &event))
			vec_push(events, event);
		*position = (struct ftrace_position){ time, common.task };
	}
	return true;
}

static int compare_events(const void *left, const void *right)
{
	const struct ftrace_event *a = left, *b = right;

	return compare_numbers(a->time, b->time) ?: compare_numbers(a->order, b->order);
}

void ftrace_events_sort(ftrace_event_vec *events)
{
	bool is_sorted = true;

	for (size_t i = 0; i < events->count; i++) {
		events->items[i].order = i;
		is_sorted &= !i || events->items[i - 1].time <= events->items[i].time;
	}
	if (!is_sorted)
		vec_sort(events, compare_events);
}
