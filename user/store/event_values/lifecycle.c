#include "user/store/event_values/lifecycle.h"

#include <inttypes.h>
#include <stdio.h>

/* Of a list, the details show only the start. */
#define LONGEST_SHOWN 200

static const char *const names[LIFECYCLE_KINDS] = {
	[LIFECYCLE_PROCESS_BEGIN] = "process-begin",
	[LIFECYCLE_PROCESS_END] = "process-end",
	[LIFECYCLE_THREAD_BEGIN] = "thread-begin",
	[LIFECYCLE_THREAD_END] = "thread-end",
	[LIFECYCLE_FORK] = "fork",
	[LIFECYCLE_EXEC] = "exec",
	[LIFECYCLE_LIBRARY_LOAD] = "library-load",
	[LIFECYCLE_LIBRARY_UNLOAD] = "library-unload",
	[LIFECYCLE_SIGNAL] = "signal",
};

enum lifecycle_kind lifecycle_kind_named(const char *name, size_t length)
{
	enum lifecycle_kind kind = 0;

	while (kind < LIFECYCLE_KINDS &&
	       (strlen(names[kind]) != length || memcmp(names[kind], name, length) != 0))
		kind++;
	return kind;
}

static void add_key(struct lifecycle_facts *facts, const char *key, size_t items)
{
	value_builder_add_text(&facts->facts, VALUE_STRING, key, items);
	bytes_put_string(&facts->details, facts->details.count ? " " : "");
	bytes_put_string(&facts->details, key);
	bytes_put_string(&facts->details, "=");
}

static void add_integer(struct lifecycle_facts *facts, const char *key, enum value_format format,
			uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), format == VALUE_UNSIGNED ? "%" PRIu64 : "%#" PRIx64, number);
	add_key(facts, key, 0);
	value_builder_add_text(&facts->facts, format, NULL, number);
	bytes_put_string(&facts->details, text);
}

void lifecycle_add_number(struct lifecycle_facts *facts, const char *key, uint64_t number)
{
	add_integer(facts, key, VALUE_UNSIGNED, number);
}

void lifecycle_add_address(struct lifecycle_facts *facts, const char *key, uint64_t address)
{
	add_integer(facts, key, VALUE_HEXADECIMAL, address);
}

void lifecycle_add_text(struct lifecycle_facts *facts, const char *key, const char *text)
{
	add_key(facts, key, 0);
	value_builder_add_text(&facts->facts, VALUE_STRING, text, 0);
	bytes_put_string(&facts->details, text);
}

void lifecycle_add_words(struct lifecycle_facts *facts, const char *key, const byte_vec *words)
{
	const char *word = (const char *)words->items;
	size_t count = 0;

	vec_each(byte, words)
		count += !*byte;
	if (!count)
		return;
	add_key(facts, key, count);
	for (; count--; word += strlen(word) + 1)
		value_builder_add_text(&facts->facts, VALUE_STRING, word, 0);
	bytes_put_string(&facts->details, "[");
	for (size_t i = 0; i + 1 < words->count && i < LONGEST_SHOWN; i++)
		vec_push(&facts->details, words->items[i] ?: ' ');
	bytes_put_string(&facts->details, words->count > LONGEST_SHOWN + 1 ? "...]" : "]");
}

const uint8_t *lifecycle_finish(struct lifecycle_facts *facts, enum lifecycle_kind kind)
{
	value_builder_add_text(&facts->whole, VALUE_STRING, names[kind], 0);
	vec_push(&facts->details, 0);
	value_builder_add_text(&facts->whole, VALUE_STRING, (char *)facts->details.items, 0);
	vec_append(&facts->whole.items, facts->facts.items.items, facts->facts.items.count);
	facts->details.count = facts->facts.items.count = 0;
	return value_builder_finish(&facts->whole);
}

void lifecycle_facts_free(struct lifecycle_facts *facts)
{
	value_builder_free(&facts->facts);
	value_builder_free(&facts->whole);
	vec_free(&facts->details);
}
