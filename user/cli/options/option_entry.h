/* One row of the option table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct options;

/* These return 0 or a negative errno. */
typedef int option_taker(struct options *options, const char *argument);
typedef int item_taker(struct options *options, const char *item, uint32_t variant);

/*
 * An option has further rows where its help or its values depend on the command. A row without
 * commands is a heading. Its effect is `take`, `add` or `member`; --opt-file alone has none.
 */
struct option_entry {
	const char *name; /* NULL ends the table */
	char letter; /* or 0 */
	const char *argument; /* what --help calls it; NULL for a flag */
	unsigned commands; /* bits of enum command_bit */
	const char *help;
	option_taker *take;
	const char *implied; /* the argument that a flag gives to `take` */
	item_taker *add; /* called for each item of a list with `;` between them */
	uint32_t variant; /* passed to `add` */
	size_t member; /* an offset in struct options: of a flag's bool, or else of the argument */
	const char *const *values; /* the words to complete and to suggest, and then NULL */
};

/* Such an argument is written in brackets. Only an option without a letter can have one. */
static inline bool option_may_lack_argument(const struct option_entry *entry)
{
	return entry->argument && entry->argument[0] == '[';
}
