/* Keeps what is wrong with a recording, and tells the user where. */
#include <stdarg.h>
#include <stdio.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/store/chunk_index.h"

#define MOST_TOLD 3

void damage_note(struct reader *reader, off_t offset, const char *format, ...)
{
	va_list arguments;
	char text[200];

	reader->damaged = true;
	if (table_get(&reader->damaged_places, offset))
		return;
	table_put(&reader->damaged_places, offset, reader);
	if (reader->damages.count == MOST_TOLD)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	vec_push(&reader->damages, text_copy(text));
}

void damage_note_events(struct reader *reader, off_t offset, const struct chunk_header *header)
{
	const struct catalog *catalog = &reader->catalog;

	damage_note(reader, offset,
		    "the chunk at byte %jd is unreadable, "
		    "so task %u lacks its events from %llu.%09llu to %llu.%09llu",
		    (intmax_t)offset,
		    header->task < catalog->tasks.count ? catalog->tasks.items[header->task].id : 0,
		    header->first_time / SECOND, header->first_time % SECOND,
		    header->last_time / SECOND, header->last_time % SECOND);
}

void reader_verify(struct reader *reader)
{
	struct chunk_header header;

	table_each(slot, &reader->tasks) {
		const struct task_chunks *chunks = slot->value;

		vec_each(place, &chunks->places)
			if (chunk_header_read(reader->fd, place->offset, &header) &&
			    !chunk_is_intact(reader->fd, place->offset, &header))
				damage_note_events(reader, place->offset, &header);
	}
}

#define TELL(...)                                          \
	do {                                               \
		char *sentence = text_format(__VA_ARGS__); \
		tell(context, sentence);                   \
		free(sentence);                            \
	} while (0)

void reader_tell(const struct reader *reader, void (*tell)(void *context, const char *sentence),
		 void *context)
{
	size_t untold = reader->damaged_places.count - reader->damages.count;

	if (!reader->complete)
		TELL("the recording is incomplete: it ends at byte %jd, %s; its recorder was "
		     "stopped or still runs, or the file was cut short",
		     (intmax_t)reader->size,
		     reader->ends_in_chunk ? "inside a chunk" : "without an end chunk");
	if (reader->end_flags & END_AT_LIMIT)
		tell(context, "the recording ends early: it reached its --max-size");
	vec_each(damage, &reader->damages)
		TELL("the recording is damaged: %s", *damage);
	if (untold)
		TELL("the recording is damaged in %zu more place%s", untold, text_plural(untold));
	if (reader->lacks_events)
		tell(context,
		     "calls that were lost to the damage count as their callers' self time");
	if (reader->damaged && !reader->damages.count)
		tell(context,
		     "the recording is damaged: a chunk is missing, or does not fit the others");
}
