#include "user/store/event_values/waits.h"

static void put_text(struct value_builder *builder, struct catalog *catalog, const char *text)
{
	value_builder_add_number(builder, text ? catalog_add_text(catalog, text) + 1 : 0);
}

static void put_party(struct value_builder *builder, struct catalog *catalog,
		      const struct party *party)
{
	value_builder_add_number(builder, party->kind);
	value_builder_add_number(builder, party->id);
	put_text(builder, catalog, party->name);
}

const uint8_t *wait_start_put(struct value_builder *builder, struct catalog *catalog,
			      const struct wait_start *start)
{
	value_builder_add_number(builder, start->state);
	value_builder_add_number(builder, start->cpu);
	put_text(builder, catalog, start->call);
	put_text(builder, catalog, start->object);
	value_builder_add_number(builder, start->address);
	put_text(builder, catalog, start->stack);
	put_party(builder, catalog, &start->rival);
	value_builder_add_number(builder, start->owner);
	value_builder_add_number(builder, start->resumes);
	put_text(builder, catalog, start->group);
	value_builder_add_number(builder, start->identity);
	value_builder_add_number(builder, start->role);
	return value_builder_finish(builder);
}

const uint8_t *wait_end_put(struct value_builder *builder, struct catalog *catalog,
			    const struct wait_end *end)
{
	value_builder_add_number(builder, end->cpu);
	value_builder_add_number(builder, end->queued);
	put_party(builder, catalog, &end->waker);
	put_party(builder, catalog, &end->rival);
	value_builder_add_number(builder, end->signal);
	if (end->ready.name) {
		put_text(builder, catalog, end->ready.name);
		put_text(builder, catalog, end->ready.group);
		value_builder_add_number(builder, end->ready.identity);
		value_builder_add_number(builder, end->ready.role);
	}
	return value_builder_finish(builder);
}

static const char *get_text(struct scanner *scanner, const struct catalog *catalog)
{
	uint64_t number = values_next_number(scanner) - 1;

	return number < catalog->texts.count ? catalog->texts.items[number] : NULL;
}

static void get_party(struct scanner *scanner, const struct catalog *catalog, struct party *party)
{
	uint64_t kind = values_next_number(scanner);

	party->kind = kind < PARTY_KINDS ? kind : PARTY_UNKNOWN;
	party->id = values_next_number(scanner);
	party->name = get_text(scanner, catalog);
}

bool wait_start_get(const uint8_t *values, const struct catalog *catalog, struct wait_start *start)
{
	struct scanner scanner = values_begin(values);
	uint64_t state = values_next_number(&scanner);

	start->state = state < WAIT_STATES ? state : WAIT_ASLEEP;
	start->cpu = values_next_number(&scanner);
	start->call = get_text(&scanner, catalog);
	start->object = get_text(&scanner, catalog);
	start->address = values_next_number(&scanner);
	start->stack = get_text(&scanner, catalog);
	get_party(&scanner, catalog, &start->rival);
	start->owner = values_next_number(&scanner);
	start->resumes = values_next_number(&scanner);
	start->group = get_text(&scanner, catalog);
	start->identity = values_next_number(&scanner);
	start->role = values_next_number(&scanner);
	return values;
}

bool wait_end_get(const uint8_t *values, const struct catalog *catalog, struct wait_end *end)
{
	struct scanner scanner = values_begin(values);

	end->cpu = values_next_number(&scanner);
	end->queued = values_next_number(&scanner);
	get_party(&scanner, catalog, &end->waker);
	get_party(&scanner, catalog, &end->rival);
	end->signal = values_next_number(&scanner);
	end->ready.name = get_text(&scanner, catalog);
	end->ready.group = get_text(&scanner, catalog);
	end->ready.identity = values_next_number(&scanner);
	end->ready.role = values_next_number(&scanner);
	return values;
}
