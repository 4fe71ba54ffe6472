#include "user/store/chunk_index.h"

#include "user/base/clock.h"
#include "user/base/text.h"

#define MOST_TOLD 3

void chunk_index_note_damage(struct reader *reader, off_t offset, const char *format, ...)
{
	char text[200];

	reader->damaged = true;
	if (table_get(&reader->damaged_places, offset))
		return;
	table_put(&reader->damaged_places, offset, reader);
	if (reader->damages.count == MOST_TOLD)
		return;
	text_print_arguments(text, format);
	vec_push(&reader->damages, text_copy(text));
}

void chunk_index_note_lost_events(struct reader *reader, off_t offset,
				  const struct chunk_header *header)
{
	const struct catalog *catalog = &reader->catalog;

	chunk_index_note_damage(
		reader, offset,
		"the chunk at byte %jd is unreadable, "
		"so task %u lacks its events from %llu.%09llu to %llu.%09llu",
		(intmax_t)offset,
		header->task < catalog->tasks.count ? catalog->tasks.items[header->task].id : 0,
		header->first_time / SECOND, header->first_time % SECOND,
		header->last_time / SECOND, header->last_time % SECOND);
}
