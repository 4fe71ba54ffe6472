#include "mcount-compat/mappings.h"

#include <linux/fcntl.h>
#include <linux/futex.h>

bool mappings_open(struct mappings *mappings)
{
	*mappings = (struct mappings){ 0 };
	mappings->fd = is_filtered ? -1 :
				     SYSTEM(openat, AT_FDCWD, "/proc/thread-self/maps",
					    O_RDONLY | O_CLOEXEC);
	return mappings->fd >= 0;
}

void mappings_close(struct mappings *mappings)
{
	SYSTEM(close, mappings->fd);
}

/* 0 at the end. */
static char next_character(struct mappings *mappings)
{
	if (mappings->at >= mappings->size) {
		mappings->size = SYSTEM(read, mappings->fd, mappings->text, sizeof(mappings->text));
		mappings->at = 0;
	}
	return mappings->size > 0 ? mappings->text[mappings->at++] : '\0';
}

/* It also takes the character that ends the number. */
static uint64_t next_hexadecimal(struct mappings *mappings)
{
	for (uint64_t number = 0;;) {
		char digit = next_character(mappings);

		if (digit >= '0' && digit <= '9')
			number = number * 16 + (digit - '0');
		else if (digit >= 'a' && digit <= 'f')
			number = number * 16 + (digit - 'a' + 10);
		else
			return number;
	}
}

/* start-end permissions offset major:minor inode path */
bool mappings_next(struct mappings *mappings, struct mapping *mapping)
{
	static const int protections[] = { PROT_READ, PROT_WRITE, PROT_EXEC };
	char last;

	mapping->start = next_hexadecimal(mappings);
	mapping->end = next_hexadecimal(mappings);
	mapping->protection = 0;
	for (size_t i = 0; i < sizeof(protections) / sizeof(*protections); i++)
		mapping->protection |= next_character(mappings) == '-' ? 0 : protections[i];
	mapping->is_shared = next_character(mappings) == 's';
	next_character(mappings);
	for (int i = 0; i < 4; i++)
		mapping->has_file = next_hexadecimal(mappings);
	do
		last = next_character(mappings);
	while (last && last != '\n');
	return last;
}

bool mappings_find(uint64_t address, struct mapping *mapping)
{
	struct mappings mappings;
	bool found = false;

	if (!mappings_open(&mappings))
		return false;
	while (!found && mappings_next(&mappings, mapping))
		found = mapping->start <= address && address < mapping->end;
	mappings_close(&mappings);
	return found;
}

/* A requeue of no waiters only compares, and cannot fault. */
long mappings_compare(uint64_t address, uint32_t value)
{
	return SYSTEM(futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, value);
}
