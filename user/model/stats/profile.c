#include "user/model/stats/profile.h"

#include "user/base/text.h"
#include "user/model/task_stream.h"
#include "user/model/waits/hash_key.h"

/* Module numbers of the [kernel] and [cut] pseudo-frames. No text has these numbers. */
#define KERNEL_PLACE UINT32_MAX
#define CUT_PLACE (UINT32_MAX - 1)

struct counter {
	struct profile *profile;
	struct trace *trace;
	struct sample sample;
	index_vec stack;
	VEC(struct sample_frame) frames; /* of the places */
	struct table places, stacks; /* their indexes plus 1, by hash; the next key on a clash */
};

static const char *text_of(const struct counter *counter, uint32_t text)
{
	return text && text < CUT_PLACE ? counter->trace->catalog->texts.items[text - 1] : "";
}

static char *name_of(const struct counter *counter, const struct sample_frame *frame)
{
	const char *module = text_of(counter, frame->module);

	if (frame->symbol)
		return text_make_printable(demangle(text_of(counter, frame->symbol),
						    counter->trace->names.demangling));
	if (frame->module >= CUT_PLACE)
		return text_copy(frame->module == CUT_PLACE ? "[cut]" : KERNEL_MODULE);
	if (*module == '/' && module[1] != '/')
		return text_format("[unknown in %s]", text_file_name(module));
	return text_copy("[unknown]");
}

static uint32_t place_of(struct counter *counter, struct sample_frame frame)
{
	uint64_t key = key_mix(key_mix(key_mix(0, frame.address), frame.module), frame.symbol);
	struct profile *profile = counter->profile;

	for (uintptr_t known; (known = (uintptr_t)table_get(&counter->places, key)); key++)
		if (!memcmp(&counter->frames.items[known - 1], &frame, sizeof(frame)))
			return known - 1;
	vec_push(&counter->frames, frame);
	vec_push(&profile->places,
		 { name_of(counter, &frame), text_of(counter, frame.module), frame.address,
		   frame.symbol, !frame.symbol && frame.module < CUT_PLACE });
	table_put(&counter->places, key, (void *)profile->places.count);
	return profile->places.count - 1;
}

static struct profile_stack *stack_of(struct counter *counter)
{
	struct profile *profile = counter->profile;
	const index_vec *places = &counter->stack;
	uint64_t key = 0;

	vec_each(place, places)
		key = key_mix(key, *place);
	for (uintptr_t known; (known = (uintptr_t)table_get(&counter->stacks, key)); key++) {
		struct profile_stack *stack = &profile->stacks.items[known - 1];

		if (stack->places.count == places->count &&
		    !memcmp(stack->places.items, places->items, places->count * sizeof(uint32_t)))
			return stack;
	}
	vec_push(&profile->stacks, { 0 });
	vec_append(&vec_last(&profile->stacks)->places, places->items, places->count);
	table_put(&counter->stacks, key, (void *)profile->stacks.count);
	return vec_last(&profile->stacks);
}

static void count_segment(struct counter *counter)
{
	const struct sample *sample = &counter->sample;

	if (sample->in_kernel || !sample->frames.count)
		return;
	vec_each(segment, &counter->profile->segments) {
		if (sample->address >= segment->start && sample->address < segment->end &&
		    !strcmp(segment->module, text_of(counter, sample->frames.items[0].module))) {
			segment->samples++;
			return;
		}
	}
}

static void list_places(struct counter *counter)
{
	const struct sample *sample = &counter->sample;

	counter->stack.count = 0;
	if (sample->is_cut && sample->frames.count)
		vec_push(&counter->stack, place_of(counter, (struct sample_frame){ CUT_PLACE }));
	for (size_t i = sample->frames.count; i--;)
		vec_push(&counter->stack, place_of(counter, sample->frames.items[i]));
	if (sample->in_kernel || !sample->frames.count)
		vec_push(&counter->stack,
			 place_of(counter,
				  (struct sample_frame){ sample->in_kernel ? KERNEL_PLACE : 0 }));
}

static void count(void *context, const struct event *event)
{
	struct counter *counter = context;
	struct profile *profile = counter->profile;

	if (event->kind != EVENT_TOPIC_INSTANT || event->topic != TOPIC_SAMPLE)
		return;
	sample_get(event->values, counter->trace->catalog->texts.count, &counter->sample);
	list_places(counter);
	profile->samples++;
	profile->places.items[*vec_last(&counter->stack)].own++;
	stack_of(counter)->samples++;
	count_segment(counter);
}

void profile_build(struct profile *profile, struct trace *trace)
{
	struct counter counter = { profile, trace };

	profile->period = catalog_number(trace->catalog, PROPERTY_SAMPLE_PERIOD);
	vec_each(property, &trace->catalog->properties)
		if (property->kind == PROPERTY_SAMPLE_SEGMENT)
			vec_push(&profile->segments,
				 { property->number, property->end, .module = property->text });
	vec_each(task, &trace->tasks)
		task_stream_run(trace, *task, (struct event_sink){ count, &counter });
	vec_free(&counter.sample.frames);
	vec_free(&counter.stack);
	vec_free(&counter.frames);
	table_clear(&counter.places, NULL);
	table_clear(&counter.stacks, NULL);
}

void profile_free(struct profile *profile)
{
	vec_each(place, &profile->places)
		free(place->name);
	vec_each(stack, &profile->stacks)
		vec_free(&stack->places);
	vec_free(&profile->places);
	vec_free(&profile->stacks);
	vec_free(&profile->segments);
}
