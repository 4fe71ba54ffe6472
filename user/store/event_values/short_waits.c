#include "user/store/event_values/short_waits.h"

#include <sys/param.h>

#define NAME "short waits"

const uint8_t *short_waits_put(struct value_builder *builder, const struct short_waits *waits)
{
	value_builder_add_text(builder, VALUE_STRING, NAME, 0);
	value_builder_add_text(builder, VALUE_STRING, NULL, 0);
	value_builder_add_number(builder, waits->count);
	value_builder_add_number(builder, waits->sleeps);
	value_builder_add_number(builder, waits->blocked);
	value_builder_add_number(builder, waits->queued);
	value_builder_add_number(builder, waits->end - waits->start);
	value_builder_add_number(builder, waits->cpu);
	return value_builder_finish(builder);
}

static uint64_t at_most(uint64_t number, uint64_t limit)
{
	return MIN(number, limit);
}

struct short_waits short_waits_get(const struct event *event)
{
	struct scanner scanner = values_begin(event->values);
	struct short_waits waits = { .end = event->time };
	uint64_t span;

	values_next_number(&scanner); /* the name */
	values_next_number(&scanner); /* the details */
	waits.count = values_next_number(&scanner);
	waits.sleeps = at_most(values_next_number(&scanner), waits.count);
	waits.blocked = values_next_number(&scanner);
	waits.queued = values_next_number(&scanner);
	span = at_most(values_next_number(&scanner), waits.end);
	waits.cpu = values_next_number(&scanner);
	waits.start = waits.end - span;
	waits.blocked = MIN(waits.blocked, span);
	waits.queued = MIN(waits.queued, span - waits.blocked);
	return waits;
}

/* As a difference of two running totals, so that adjacent parts add up to the whole. */
static uint64_t share(const struct short_waits *whole, const struct short_waits *part,
		      uint64_t total)
{
	unsigned __int128 wide = total;
	uint64_t span = whole->end - whole->start;

	return wide * (part->end - whole->start) / span -
	       wide * (part->start - whole->start) / span;
}

struct short_waits short_waits_within(const struct short_waits *waits, uint64_t from, uint64_t to)
{
	struct short_waits part = { .start = MAX(from, waits->start), .end = MIN(to, waits->end) };

	if (part.start >= part.end)
		return (struct short_waits){ .start = part.start, .end = part.start };
	part.count = share(waits, &part, waits->count);
	part.sleeps = at_most(share(waits, &part, waits->sleeps), part.count);
	part.blocked = share(waits, &part, waits->blocked);
	part.queued =
		at_most(share(waits, &part, waits->queued), part.end - part.start - part.blocked);
	return part;
}
