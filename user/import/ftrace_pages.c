#include "user/import/ftrace_pages.h"

#include <traceevent/kbuffer.h>

#include "user/base/file.h"
#include "user/base/table.h"
#include "user/base/text.h"

/* kbuffer trusts a page, and may look this far behind the end of a damaged one. */
#define OVERREACH 64

#define INTERRUPT_FLAGS 0x48 /* an ordinary one, or one that cannot be masked */

struct common_fields {
	uint16_t type;
	uint8_t flags, preempt_count;
	uint32_t task;
};

struct field {
	size_t offset, size;
};

struct call_format {
	int type;
	struct field function, depth;
};

struct ftrace_decoder {
	struct table other_types;
	struct kbuffer *reader;
	struct call_format calls[FTRACE_EXIT + 1];
	byte_vec page;
};

struct ftrace_decoder *ftrace_decoder_create(void)
{
	struct ftrace_decoder *decoder = allocate(struct ftrace_decoder);

	decoder->reader = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE);
	if (!decoder->reader)
		abort(); /* as for any allocation */
	return decoder;
}

void ftrace_decoder_free(struct ftrace_decoder *decoder)
{
	if (!decoder)
		return;
	table_clear(&decoder->other_types, NULL);
	kbuffer_free(decoder->reader);
	vec_free(&decoder->page);
	free(decoder);
}

uint16_t ftrace_format_type(const char *format)
{
	return strtoul(file_text_field(format, "ID:") ?: "", NULL, 10);
}

/* Parses a line like "field:int depth; offset:16; size:4;". A missing field has size 0. */
static struct field find_field(const char *format, const char *name)
{
	const char *line = strstr(format, name) ?: "";
	const char *offset = strstr(line, "offset:"), *size = strstr(line, "size:");

	if (!offset || !size)
		return (struct field){ 0 };
	return (struct field){ strtoul(offset + strlen("offset:"), NULL, 10),
			       strtoul(size + strlen("size:"), NULL, 10) };
}

/* libtraceevent is not safe with a format that comes from a recording. */
bool ftrace_decoder_learn(struct ftrace_decoder *decoder, const char *format)
{
	static const char *const names[] = { "funcgraph_entry\n", "funcgraph_exit\n" };
	const char *name = file_text_field(format, "name:");
	struct call_format call = { ftrace_format_type(format), find_field(format, " func;"),
				    find_field(format, " depth;") };

	for (size_t i = 0; name && i < ARRAY_SIZE(names); i++) {
		if (!text_starts_with(name, names[i]))
			continue;
		if (!call.function.size || !call.depth.size)
			return false;
		decoder->calls[i] = call;
		return true;
	}
	if (name)
		table_put(&decoder->other_types, call.type, decoder);
	return name;
}

static bool read_field(struct field field, struct scanner record, uint64_t *value)
{
	if (field.size > sizeof(*value))
		return false;
	scan_part(&record, field.offset);
	*value = scan_fixed(&record, field.size);
	return !record.overrun;
}

static bool decode_body(struct ftrace_decoder *decoder, int type, struct scanner record,
			struct ftrace_event *event)
{
	uint64_t depth;

	for (event->kind = FTRACE_ENTRY; event->kind <= FTRACE_EXIT; event->kind++) {
		const struct call_format *call = &decoder->calls[event->kind];

		if (!call->function.size || call->type != type)
			continue;
		if (!read_field(call->function, record, &event->value) ||
		    !read_field(call->depth, record, &depth))
			return false;
		event->depth = depth;
		return true;
	}
	event->kind = FTRACE_OTHER;
	event->value = (uintptr_t)record.at;
	event->depth = scan_left(&record);
	return table_get(&decoder->other_types, type);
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
