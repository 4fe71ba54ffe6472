/* Walks over the chunk headers once, to read the catalog and note where each task's events are. */
#include "user/store/reader.h"

#include <errno.h>
#include <sys/stat.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/base/workers.h"
#include "user/store/catalog_upgrade.h"
#include "user/store/chunk_index.h"
#include "user/store/event_chunk.h"

#define SEARCH_BLOCK 4096

static void take_catalog(struct reader *reader, off_t offset, const struct chunk_header *header)
{
	byte_vec payload = { 0 };

	if (!chunk_payload_read(reader->fd, offset, header, reader->decompressor, &payload) ||
	    !catalog_chunk_scan(&payload, &reader->catalog, &reader->scan))
		chunk_index_note_damage(
			reader, offset,
			"the catalog chunk at byte %jd is unreadable, so names may be missing",
			(intmax_t)offset);
	reader->passed = reader->scan.passed;
	vec_free(&payload);
}

static void take_events(struct reader *reader, off_t offset, const struct chunk_header *header)
{
	struct task_chunks *chunks = table_get(&reader->tasks, header->task);

	if (!chunks) {
		chunks = allocate(struct task_chunks);
		chunks->begins_late = header->flags & CHUNK_BEGINS_LATE;
		if (chunks->begins_late || !(header->sequence || header->flags & CHUNK_FOLLOWS_GAP))
			chunks->start = header->first_time;
		table_put(&reader->tasks, header->task, chunks);
	} else if (header->sequence <= chunks->last_sequence) {
		chunk_index_note_damage(reader, offset, "the chunk at byte %jd is out of order",
					(intmax_t)offset);
		return;
	}
	if (header->payload_size > SMALLEST_EVENT * DEPTH_LIMIT)
		vec_push(&reader->large_chunks, offset);
	reader->has_gaps |= header->flags & (CHUNK_BEGINS_LATE | CHUNK_FOLLOWS_GAP);
	vec_push(&chunks->places, { offset, header->last_time });
	chunks->bytes += CHUNK_HEADER_SIZE + header->stored_size;
	chunks->last_sequence = header->sequence;
	chunks->ended = header->flags & CHUNK_ENDS_TASK;
	if (header->first_time && (!reader->start || header->first_time < reader->start))
		reader->start = header->first_time;
}

static void take_end(struct reader *reader, off_t offset, const struct chunk_header *header)
{
	reader->complete = true;
	reader->end_flags = header->flags;
	if (!chunk_is_intact(reader->fd, offset, header))
		chunk_index_note_damage(reader, offset, "the end chunk at byte %jd is unreadable",
					(intmax_t)offset);
	if (header->sequence && header->sequence != reader->version)
		chunk_index_note_damage(reader, 0, "the version at byte 8 is %u, but was %u",
					reader->version, header->sequence);
}

/* The offset of the next intact header, or the size of the file. */
static off_t find_header(const struct reader *reader, off_t offset)
{
	uint8_t block[SEARCH_BLOCK + CHUNK_HEADER_SIZE];
	struct chunk_header header;

	for (; offset + CHUNK_HEADER_SIZE <= reader->size; offset += SEARCH_BLOCK) {
		off_t size = MIN((off_t)sizeof(block), reader->size - offset);

		if (file_read_at(reader->fd, block, size, offset))
			continue;
		for (off_t i = 0; i + CHUNK_HEADER_SIZE <= size; i++)
			if (chunk_header_parse(block + i, &header))
				return offset + i;
	}
	return reader->size;
}

static off_t pass_hole(struct reader *reader, off_t offset)
{
	off_t next = find_header(reader, offset + 1);

	reader->last_hole = offset;
	chunk_index_note_damage(
		reader, offset,
		"the chunk at byte %jd has no intact header, so %jd bytes were skipped",
		(intmax_t)offset, (intmax_t)(next - offset));
	return next;
}

/* A last chunk that the file holds only in part is where the recorder stopped, not damage. */
static void walk_chunks(struct reader *reader)
{
	off_t offset = FILE_HEADER_SIZE;
	struct chunk_header header;

	while (offset + CHUNK_HEADER_SIZE <= reader->size && !reader->complete && !reader->passed) {
		if (!chunk_header_read(reader->fd, offset, &header)) {
			offset = pass_hole(reader, offset);
			continue;
		}
		if (header.stored_size > reader->size - offset - CHUNK_HEADER_SIZE)
			break;
		if (header.type <= CHUNK_END && header.payload_size > CHUNK_PAYLOAD_LIMIT)
			reader->passed = PAST_CHUNK_LIMIT;
		else if (header.type == CHUNK_CATALOG)
			take_catalog(reader, offset, &header);
		else if (header.type == CHUNK_EVENTS)
			take_events(reader, offset, &header);
		else if (header.type == CHUNK_END)
			take_end(reader, offset, &header);
		offset += CHUNK_HEADER_SIZE + (off_t)header.stored_size;
	}
	reader->ends_in_chunk = offset < reader->size;
	table_each(slot, &reader->tasks)
		reader->damaged |= slot->key >= reader->catalog.tasks.count;
	reader->damaged |= reader->scan.invented > 0;
}

/* Every chunk restates the open frames, so only a large one can be too deep. */
static void check_depths(struct reader *reader)
{
	struct chunk_header header;
	byte_vec payload = { 0 };

	vec_each(offset, &reader->large_chunks)
		if (!reader->passed && chunk_header_read(reader->fd, *offset, &header) &&
		    chunk_payload_read(reader->fd, *offset, &header, reader->decompressor,
				       &payload) &&
		    event_chunk_is_too_deep(&payload))
			reader->passed = PAST_DEPTH_LIMIT;
	vec_free(&reader->large_chunks);
	vec_free(&payload);
}

/* Gives each placeholder its own name, since views add up functions of the same name. */
static void tell_placeholders_apart(struct catalog *catalog)
{
	vec_each(function, &catalog->functions) {
		if (strcmp(function->symbol, "<damaged>") != 0)
			continue;
		free(function->symbol);
		function->symbol =
			text_format("<damaged:%td>", function - catalog->functions.items);
	}
}

static void complete_catalog(struct reader *reader)
{
	if (reader->version < FIRST_TYPED_VERSION)
		catalog_upgrade(&reader->catalog);
	if (reader->scan.invented)
		tell_placeholders_apart(&reader->catalog);
	if (!reader->has_gaps)
		return;
	reader->discarded_text =
		catalog_add_text(&reader->catalog, "the ring no longer held what happened here");
	reader->left_out_text = catalog_add_text(
		&reader->catalog, "events were left out, as they could not be written in time");
}

static int check_file(int fd, const char *name, struct stat *file, uint32_t *version)
{
	if (fstat(fd, file))
		return fail_errno("cannot read %s", name);
	if (S_ISDIR(file->st_mode))
		return fail(EISDIR, "%s is a directory; give a file made by `uktrace record`",
			    name);
	if (!S_ISREG(file->st_mode))
		return fail(EINVAL, "%s is not a regular file; save the recording to one", name);
	if (!file_header_read(fd, version) || !*version)
		return fail(
			EINVAL,
			"%s is not a uktrace recording, or its header is damaged; make one with `uktrace record`",
			name);
	if (*version > FORMAT_VERSION)
		return fail(ENOTSUP,
			    "%s has format version %u, and this uktrace reads up to %u; "
			    "use a newer uktrace",
			    name, *version, FORMAT_VERSION);
	return 0;
}

int reader_open(int fd, const char *name, struct reader **opened)
{
	struct stat file;
	struct reader *reader;
	ZSTD_DCtx *decompressor;
	uint32_t version = 0;
	int status = check_file(fd, name, &file, &version);

	if (status)
		return status;
	decompressor = ZSTD_createDCtx();
	if (!decompressor)
		return fail(ENOMEM, "cannot read %s: out of memory", name);
	reader = allocate(struct reader);
	reader->fd = fd;
	reader->version = version;
	reader->size = file.st_size;
	reader->decompressor = decompressor;
	reader->scan.is_limited = true;
	walk_chunks(reader);
	check_depths(reader);
	status = reader_check_limits(reader, name);
	if (status) {
		reader_free(reader);
		return status;
	}
	complete_catalog(reader);
	*opened = reader;
	return 0;
}

static void free_chunks(void *value)
{
	struct task_chunks *chunks = value;

	vec_free(&chunks->places);
	free(chunks);
}

void reader_free(struct reader *reader)
{
	table_clear(&reader->tasks, free_chunks);
	table_clear(&reader->damaged_places, NULL);
	vec_each(damage, &reader->damages)
		free(*damage);
	vec_free(&reader->damages);
	catalog_free(&reader->catalog);
	ZSTD_freeDCtx(reader->decompressor);
	workers_free(reader->workers);
	free(reader);
}

int reader_check_limits(const struct reader *reader, const char *name)
{
	return limit_refuse(name, reader->passed);
}

uint32_t reader_version(const struct reader *reader)
{
	return reader->version;
}

struct catalog *reader_catalog(struct reader *reader)
{
	return &reader->catalog;
}

bool reader_is_complete(const struct reader *reader)
{
	return reader->complete;
}

uint64_t reader_task_bytes(const struct reader *reader, uint32_t task)
{
	const struct task_chunks *chunks = table_get(&reader->tasks, task);

	return chunks ? chunks->bytes : 0;
}

bool reader_is_damaged(const struct reader *reader)
{
	return reader->damaged;
}

uint64_t reader_start(const struct reader *reader)
{
	return reader->start;
}

uint64_t reader_task_start(const struct reader *reader, uint32_t task)
{
	const struct task_chunks *chunks = table_get(&reader->tasks, task);

	return chunks && chunks->start ? chunks->start : reader->catalog.tasks.items[task].start;
}

void reader_add_chunk_ends(const struct reader *reader, uint32_t task, address_vec *times)
{
	const struct task_chunks *chunks = table_get(&reader->tasks, task);

	for (size_t i = 0; chunks && i < chunks->places.count; i++)
		vec_push(times, chunks->places.items[i].last_time);
}

void reader_verify(struct reader *reader)
{
	struct chunk_header header;

	table_each(slot, &reader->tasks) {
		const struct task_chunks *chunks = slot->value;

		vec_each(place, &chunks->places)
			if (chunk_header_read(reader->fd, place->offset, &header) &&
			    !chunk_is_intact(reader->fd, place->offset, &header))
				chunk_index_note_lost_events(reader, place->offset, &header);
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
