#include "user/store/event_values/samples.h"

#define NAME "sample"
#define IN_KERNEL 1
#define IS_CUT 2
#define HAS_TIMES 4

const uint8_t *sample_put(struct value_builder *builder, const struct sample *sample)
{
	value_builder_add_text(builder, VALUE_STRING, NAME, 0);
	value_builder_add_text(builder, VALUE_STRING, NULL, 0);
	value_builder_add_number(builder, sample->in_kernel * IN_KERNEL | sample->is_cut * IS_CUT |
						  HAS_TIMES);
	value_builder_add_number(builder, sample->address);
	value_builder_add_number(builder, sample->period);
	value_builder_add_number(builder, sample->wait_start);
	value_builder_add_number(builder, sample->kept);
	vec_each(frame, &sample->frames) {
		value_builder_add_number(builder, frame->module);
		value_builder_add_number(builder, frame->symbol);
		value_builder_add_number(builder, frame->address);
	}
	return value_builder_finish(builder);
}

static uint32_t next_text(struct scanner *scanner, size_t texts)
{
	uint64_t number = values_next_number(scanner);

	return number <= texts ? number : 0;
}

void sample_get(const uint8_t *values, size_t texts, struct sample *sample)
{
	struct scanner scanner = values_begin(values);
	uint64_t flags;

	values_next_number(&scanner); /* the name */
	values_next_number(&scanner); /* the details */
	flags = values_next_number(&scanner);
	sample->in_kernel = flags & IN_KERNEL;
	sample->is_cut = flags & IS_CUT;
	sample->address = values_next_number(&scanner);
	sample->period = flags & HAS_TIMES ? values_next_number(&scanner) : 0;
	sample->wait_start = flags & HAS_TIMES ? values_next_number(&scanner) : 0;
	sample->kept = flags & HAS_TIMES ? values_next_number(&scanner) : UINT32_MAX;
	sample->frames.count = 0;
	while (scan_left(&scanner) && !scanner.overrun) {
		struct sample_frame frame = { next_text(&scanner, texts) };

		frame.symbol = next_text(&scanner, texts);
		frame.address = values_next_number(&scanner);
		vec_push(&sample->frames, frame);
	}
}
