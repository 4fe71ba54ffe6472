#include "user/store/event_values/backtraces.h"

#include <inttypes.h>

#include "user/base/text.h"

static const char *const ends[] = {
	[BACKTRACE_WHOLE] = "",
	[BACKTRACE_LIMITED] = "limited",
	[BACKTRACE_BROKEN] = "broken",
};

void backtrace_begin(struct value_builder *builder, uint32_t first, enum backtrace_end end)
{
	value_builder_add_text(builder, VALUE_STRING, "backtrace", 0);
	value_builder_add_text(builder, VALUE_STRING, ends[end], 0);
	value_builder_add_text(builder, VALUE_UNSIGNED, NULL, first);
}

void backtrace_add_frame(struct value_builder *builder, const struct backtrace_frame *frame)
{
	value_builder_add_text(builder, VALUE_POINTER, frame->function, frame->offset);
	value_builder_add_text(builder, VALUE_STRING, frame->module, 0);
	value_builder_add_text(builder, VALUE_POINTER, frame->file, frame->line);
}

struct backtrace_reader backtrace_read(const uint8_t *values)
{
	struct backtrace_reader reader = { values_begin(values), .end = BACKTRACE_BROKEN };
	struct value name, details, first;

	if (!values_next(&reader.values, &name) || !values_next(&reader.values, &details) ||
	    !values_next(&reader.values, &first))
		return reader;
	reader.number = first.number;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (details.length == strlen(ends[i]) &&
		    !strncmp(details.text, ends[i], details.length))
			reader.end = i;
	return reader;
}

bool backtrace_next(struct backtrace_reader *reader, struct backtrace_frame *frame)
{
	struct value values[ARRAY_SIZE(reader->texts)];
	bool whole = true;

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		whole = whole && values_next(&reader->values, &values[i]);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		free(reader->texts[i]);
		reader->texts[i] = whole && values[i].length ?
					   text_copy_part(values[i].text, values[i].length) :
					   NULL;
	}
	if (!whole)
		return false;
	*frame = (struct backtrace_frame){ reader->texts[0], reader->texts[1], reader->texts[2],
					   values[0].number, values[2].number };
	reader->number++;
	return true;
}

char *backtrace_frame_text(const struct backtrace_frame *frame)
{
	char *source = frame->file ? text_format(" %s:%u", frame->file, frame->line) : NULL;
	char *text = frame->module ? text_format("%s%s0x%" PRIx64 " (%s)%s", frame->function ?: "",
						 frame->function ? "+" : "", frame->offset,
						 frame->module, source ?: "") :
				     text_format("0x%" PRIx64, frame->offset);

	free(source);
	return text_make_printable(text);
}
