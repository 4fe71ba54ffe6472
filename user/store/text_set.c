#include "user/store/text_set.h"

#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"

struct member {
	const char *text;
	uint32_t number;
};

/* FNV-1a */
static uint64_t hash_of(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	for (; *text; text++)
		hash = (hash ^ (uint8_t)*text) * 0x100000001b3ULL;
	return hash;
}

uint32_t text_set_add(struct text_set *set, const char *text, uint32_t number)
{
	struct member added = { text, number };
	uint64_t key = hash_of(text);

	for (const struct member *member; (member = table_get(&set->members, key)); key++)
		if (!strcmp(member->text, text))
			return member->number;
	table_put(&set->members, key, duplicate(&added, sizeof(added)));
	return number;
}

void text_set_free(struct text_set *set)
{
	table_clear(&set->members, free);
}
