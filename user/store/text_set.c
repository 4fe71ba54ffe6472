#include "user/store/text_set.h"

#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/text.h"

struct member {
	const char *text;
	uint32_t number;
};

/* Leaves *key where the text is, or else where it would go. */
static const struct member *find(const struct text_set *set, const char *text, uint64_t *key)
{
	const struct member *member;

	*key = text_hash(text, strlen(text));
	while ((member = table_get(&set->members, *key)) && strcmp(member->text, text) != 0)
		++*key;
	return member;
}

bool text_set_has(const struct text_set *set, const char *text)
{
	uint64_t key;

	return find(set, text, &key);
}

uint32_t text_set_add(struct text_set *set, const char *text, uint32_t number)
{
	struct member added = { text, number };
	uint64_t key;
	const struct member *member = find(set, text, &key);

	if (member)
		return member->number;
	table_put(&set->members, key, duplicate(&added, sizeof(added)));
	return number;
}

void text_set_free(struct text_set *set)
{
	table_clear(&set->members, free);
}
