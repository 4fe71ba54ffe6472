#include "user/model/stats/profile.h"

#include <sys/param.h>

#include "user/base/hash_key.h"
#include "user/base/text.h"
#include "user/model/sample_calls.h"
#include "user/model/task_stream.h"
#include "user/store/event_values/samples.h"

/* The place of a function has the function's number. */
struct counter {
	struct profile *profile;
	struct trace *trace;
	struct sample sample;
	index_vec stack; /* the open frames that are shown */
	struct event entry; /* the last */
	struct table stacks; /* their indexes plus 1, by hash; the next key on a clash */
	struct table callers; /* their indexes plus 1, by list and place */
};

static void add_places(struct profile *profile, struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;

	for (uint32_t i = 0; i < trace->first_wait; i++) {
		const struct catalog_function *function = &catalog->functions.items[i];
		bool is_symbol = function->address || *function->symbol != '[';

		vec_push(
			&profile->places,
			{ trace_name(trace, i),
			  is_symbol ? catalog->modules.items[function->module].path : "",
			  function->address, is_symbol,
			  !is_symbol && text_starts_with(function->symbol, UNKNOWN_FRAME_PREFIX) });
	}
	profile->hidden = profile->places.count;
	vec_push(&profile->places, { "[hidden]", "" });
	profile->unknown = profile->places.count;
	vec_push(&profile->places, { "[unknown]", "" });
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

static void count_segment(struct counter *counter, struct profile_weight weight)
{
	const struct catalog *catalog = counter->trace->catalog;
	uint32_t module = catalog->functions.items[counter->entry.function].module;
	uint64_t address = counter->sample.address;

	vec_each(segment, &counter->profile->segments) {
		if (address >= segment->start && address < segment->end &&
		    !strcmp(segment->module, catalog->modules.items[module].path)) {
			profile_weight_add(&segment->weight, weight);
			return;
		}
	}
}

static void count_sample(struct counter *counter, const struct event *event)
{
	struct profile *profile = counter->profile;
	struct profile_weight weight;

	sample_get(event->values, 0, &counter->sample);
	weight = (struct profile_weight){ 1, counter->sample.period };
	if (counter->entry.hidden)
		vec_push(&counter->stack, profile->hidden);
	profile_weight_add(&stack_of(counter)->weight, weight);
	counter->stack.count -= counter->entry.hidden;
	profile_weight_add(&profile->whole, weight);
	profile->longest_period = MAX(profile->longest_period, weight.time);
	count_segment(counter, weight);
}

static void count(void *context, const struct event *event)
{
	struct counter *counter = context;

	if (event->kind == EVENT_ENTRY)
		counter->entry = *event;
	if (event->kind == EVENT_ENTRY && !event->hidden)
		vec_push(&counter->stack, event->function);
	else if (event->kind == EVENT_EXIT && !event->hidden)
		counter->stack.count--;
	else if (event->kind == EVENT_TOPIC_INSTANT && counter->stack.count)
		count_sample(counter, event);
}

static void add_caller(struct counter *counter, struct profile_place *callee, bool is_named,
		       struct profile_caller caller)
{
	profile_callers *list = is_named ? &callee->named_callers : &callee->callers;
	uint64_t number = callee - counter->profile->places.items;
	uint64_t key = (2 * number + is_named) << 32 | caller.place;
	uintptr_t known = (uintptr_t)table_get(&counter->callers, key);

	if (caller.place == NO_PLACE)
		return;
	if (known) {
		profile_weight_add(&list->items[known - 1].weight, caller.weight);
		return;
	}
	vec_push(list, caller);
	table_put(&counter->callers, key, (void *)list->count);
}

/* `last_stacks` has, for each place, the last stack that was added to its total. */
static void add_stack(struct counter *counter, const struct profile_stack *stack,
		      const struct profile_stack **last_stacks)
{
	struct profile *profile = counter->profile;
	struct profile_caller caller = { NO_PLACE, stack->weight }, named = caller;

	vec_each(each, &stack->places) {
		uint32_t number =
			profile->places.items[*each].is_unknown ? profile->unknown : *each;
		struct profile_place *place = &profile->places.items[number];
		bool is_unnamed = number == profile->unknown || symbol_is_unnamed(place->name);

		if (last_stacks[number] != stack) {
			profile_weight_add(&place->total, stack->weight);
			add_caller(counter, place, false, caller);
			if (is_unnamed)
				add_caller(counter, place, true, named);
		}
		last_stacks[number] = stack;
		if (each == vec_last(&stack->places))
			profile_weight_add(&place->own, stack->weight);
		caller.place = *each;
		named.place = place->is_symbol && !is_unnamed ? number : named.place;
	}
}

static int compare_callers(const void *left, const void *right)
{
	const struct profile_caller *a = left, *b = right;

	return compare_numbers(b->weight.time, a->weight.time) ?:
								 compare_numbers(a->place, b->place);
}

static void add_up(struct counter *counter)
{
	struct profile *profile = counter->profile;
	const struct profile_stack **last_stacks =
		allocate_array(const struct profile_stack *, profile->places.count);

	vec_each(stack, &profile->stacks)
		add_stack(counter, stack, last_stacks);
	vec_each(place, &profile->places) {
		vec_sort(&place->callers, compare_callers);
		vec_sort(&place->named_callers, compare_callers);
	}
	free(last_stacks);
}

void profile_build(struct profile *profile, struct trace *trace)
{
	const struct catalog *recorded = trace->sampled->catalog;
	struct counter counter = { profile, trace };

	profile->period = catalog_number(recorded, PROPERTY_SAMPLE_PERIOD);
	vec_each(property, &recorded->properties)
		if (property->kind == PROPERTY_SAMPLE_SEGMENT)
			vec_push(&profile->segments,
				 { property->number, property->end, property->text });
	add_places(profile, trace);
	vec_each(task, &trace->tasks) {
		counter.stack.count = 0;
		task_stream_run(trace, *task, (struct event_sink){ count, &counter });
	}
	add_up(&counter);
	vec_free(&counter.sample.frames);
	vec_free(&counter.stack);
	table_clear(&counter.stacks, NULL);
	table_clear(&counter.callers, NULL);
}

void profile_free(struct profile *profile)
{
	vec_each(place, &profile->places) {
		vec_free(&place->callers);
		vec_free(&place->named_callers);
	}
	vec_each(stack, &profile->stacks)
		vec_free(&stack->places);
	vec_free(&profile->places);
	vec_free(&profile->stacks);
	vec_free(&profile->segments);
}
