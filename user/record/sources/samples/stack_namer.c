#include "user/record/sources/samples/stack_namer.h"

#include <inttypes.h>

#include "user/base/error.h"

#define MOST_FRAMES 512

static void add_segments(struct catalog *catalog, const struct module *module)
{
	vec_each(segment, &module->segments) {
		struct catalog_property code = { PROPERTY_SAMPLE_SEGMENT, segment->address,
						 segment->address + segment->size, module->path };

		if (!segment->executable)
			continue;
		catalog_add_property(catalog, code);
		catalog_add_fact(catalog, "sample segment", "0x%" PRIx64 "-0x%" PRIx64 " %s",
				 code.number, code.end, module->path);
	}
}

static uint32_t text_of(struct stack_namer *namer, const void *owner, const char *text)
{
	uintptr_t number = (uintptr_t)table_get(&namer->texts, (uintptr_t)owner);

	if (!number) {
		number = catalog_add_text(namer->catalog, text) + 1;
		table_put(&namer->texts, (uintptr_t)owner, (void *)number);
	}
	return number;
}

static struct sample_frame name_frame(struct stack_namer *namer, void *context,
				      const struct stack_frame *frame)
{
	const struct module *module = frame->module;
	struct sample_frame named = { 0 };
	const struct function *function;
	const char *path;
	uint32_t index;

	if (!module) {
		path = namer->path_at ? namer->path_at(context, stack_frame_place(frame)) : NULL;
		named.module = path ? catalog_add_text(namer->catalog, path) + 1 : 0;
		return named;
	}
	if (!table_get(&namer->texts, (uintptr_t)module))
		add_segments(namer->catalog, module);
	named.module = text_of(namer, module, module->path);
	index = module_function_at(module, stack_frame_place(frame));
	if (index == NO_FUNCTION)
		return named;
	function = &module->functions.items[index];
	named.symbol = text_of(namer, function, function->name);
	named.address = function->address;
	return named;
}

/* A tail call keeps the caller's registers, so the function is a part of the signature. */
static void compare_with_last(struct stack_namer *namer, const address_vec *callers,
			      address_vec *last)
{
	struct sample *sample = &namer->sample;
	size_t count = sample->frames.count;

	vec_reserve(last, count);
	for (size_t depth = 0; depth < count; depth++) {
		size_t at = count - 1 - depth;
		uint64_t signature = callers->items[at] + sample->frames.items[at].address;

		if (sample->kept == depth && depth < last->count && last->items[depth] == signature)
			sample->kept++;
		last->items[depth] = signature;
	}
	last->count = count;
}

void stack_namer_walk(struct stack_namer *namer, const struct walked_process *process,
		      const struct registers *registers, address_vec *signatures)
{
	struct sample *sample = &namer->sample;
	address_vec callers = { 0 };

	*sample = (struct sample){ .frames = sample->frames };
	sample->frames.count = namer->frames.count = 0;
	sample->is_cut = !registers || !stack_walk(process, registers, MOST_FRAMES, &namer->frames);
	sample->is_cut |= namer->frames.count == 1; /* as amid a probed instruction */
	vec_reserve(&callers, namer->frames.count);
	vec_each(frame, &namer->frames) {
		if (frame == namer->frames.items)
			sample->address = frame->address - frame->bias;
		else if (frame->is_signal_return)
			continue;
		vec_push(&sample->frames, name_frame(namer, process->context, frame));
		vec_push(&callers, frame->signature);
	}
	if (sample->frames.count > 1)
		compare_with_last(namer, &callers, signatures);
	vec_free(&callers);
}

struct event stack_namer_event(struct stack_namer *namer, enum topic topic, uint64_t time)
{
	return (struct event){ time, .values = sample_put(&namer->builder, &namer->sample),
			       .topic = topic, .kind = EVENT_TOPIC_INSTANT };
}

void stack_namer_free(struct stack_namer *namer)
{
	vec_free(&namer->frames);
	vec_free(&namer->sample.frames);
	table_clear(&namer->texts, NULL);
	value_builder_free(&namer->builder);
}

void samples_note_clock(struct catalog *catalog, uint64_t period, bool is_user_only)
{
	catalog_add_number(catalog, PROPERTY_SAMPLE_PERIOD, period);
	catalog_add_fact(catalog, "sample period", "%" PRIu64 " ns", period);
	catalog_add_fact(catalog, FACT_SAMPLE_CLOCK, "%s",
			 is_user_only ? "user time only" : "user and system time");
}

void samples_note_losses(struct catalog *catalog, uint64_t lost)
{
	if (!lost)
		return;
	catalog_add_number(catalog, PROPERTY_LOST_SAMPLES, lost);
	catalog_add_fact(catalog, "lost samples", "%" PRIu64, lost);
	notice("%" PRIu64
	       " samples were lost, as uktrace fell behind; --sample=HZ lowers their rate",
	       lost);
}
