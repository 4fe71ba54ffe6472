#include "user/store/event_values/samples.h"

#define NAME "sample"
#define IN_KERNEL 1
#define IS_CUT 2

static void put_number(struct value_builder *builder, uint64_t number)
{
	value_builder_add(builder, &(struct value){ VALUE_UNSIGNED, 8, .number = number });
}

const uint8_t *sample_put(struct value_builder *builder, const struct sample *sample)
{
	value_builder_add(builder,
			  &(struct value){ VALUE_STRING, 8, .text = NAME, .length = strlen(NAME) });
	value_builder_add(builder, &(struct value){ VALUE_STRING, 8 });
	put_number(builder, sample->in_kernel * IN_KERNEL | sample->is_cut * IS_CUT);
	put_number(builder, sample->address);
	vec_each(frame, &sample->frames) {
		put_number(builder, frame->module);
		put_number(builder, frame->symbol);
		put_number(builder, frame->address);
	}
	return value_builder_finish(builder);
}

static uint64_t next_number(struct scanner *scanner, uint64_t most)
{
	struct value value;

	return values_next(scanner, &value) && value.number <= most ? value.number : 0;
}

void sample_get(const uint8_t *values, size_t texts, struct sample *sample)
{
	struct scanner scanner = values_begin(values);
	uint64_t flags;

	next_number(&scanner, 0); /* the name */
	next_number(&scanner, 0); /* the details */
	flags = next_number(&scanner, UINT64_MAX);
	sample->in_kernel = flags & IN_KERNEL;
	sample->is_cut = flags & IS_CUT;
	sample->address = next_number(&scanner, UINT64_MAX);
	sample->frames.count = 0;
	while (scan_left(&scanner) && !scanner.overrun) {
		struct sample_frame frame = { next_number(&scanner, texts) };

		frame.symbol = next_number(&scanner, texts);
		frame.address = next_number(&scanner, UINT64_MAX);
		vec_push(&sample->frames, frame);
	}
}
