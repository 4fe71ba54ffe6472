#include "user/store/snapshot.h"

#include <errno.h>

#include "user/base/file.h"
#include "user/store/catalog_chunk.h"

#define WRITE_BYTES (128 << 10)

/* By the task's number in the recorder's catalog. */
struct member {
	uint32_t number; /* in the snapshot */
	uint64_t start; /* its events before this are not shown */
	bool is_buffered, has_ended_before, has_begun;
};

struct snapshot {
	flight_chunk_vec chunks; /* of the buffer; those from `next_chunk` on are pinned */
	size_t next_chunk;
	uint64_t chunk_bytes;
	struct member *members;
	byte_vec opening, closing; /* what is written before and after those chunks */
	int error;
};

/* All tasks begin at the horizon, except that a slow call keeps its earlier entry. */
static void choose_starts(struct snapshot *snapshot, const struct flight_buffer *buffer,
			  const snapshot_reason_vec *reasons)
{
	for (size_t i = 0; i < buffer->catalog->tasks.count; i++)
		snapshot->members[i].start = buffer->horizon;
	vec_each(reason, reasons) {
		uint64_t *start = &snapshot->members[reason->task].start;

		if (reason->entry_time)
			*start = MIN(*start, reason->entry_time - 1);
	}
}

/* Returns a time from which the snapshot has some events. */
static uint64_t choose_chunks(struct snapshot *snapshot, const struct flight_buffer *buffer)
{
	flight_chunk_vec all = flight_buffer_list(buffer);
	uint64_t earliest = 0;

	vec_each(chunk, &all) {
		const struct chunk_header *header = &(*chunk)->header;
		struct member *member = &snapshot->members[header->task];

		if (header->last_time < member->start) {
			member->has_ended_before = header->flags & CHUNK_ENDS_TASK;
			continue;
		}
		member->is_buffered = true;
		earliest = earliest ?: header->first_time;
		snapshot->chunk_bytes += CHUNK_HEADER_SIZE + header->stored_size;
		vec_push(&snapshot->chunks, *chunk);
	}
	vec_free(&all);
	return buffer->horizon ?: earliest;
}

static void put_chunk(struct snapshot *snapshot, byte_vec *bytes, struct chunk_header header,
		      byte_vec *payload)
{
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	int error = compressor ? chunk_put(bytes, compressor, header, payload,
					   (struct byte_range){ 0 }) :
				 -ENOMEM;

	snapshot->error = snapshot->error ?: error;
	ZSTD_freeCCtx(compressor);
	payload->count = 0;
}

/* Numbers are given out again, and readers expect parents before their children. */
static void list_tasks(struct snapshot *snapshot, const struct catalog *catalog,
		       struct catalog *listed)
{
	VEC(struct {
		uint64_t start;
		uint32_t task;
	}) order = { 0 };

	for (uint32_t i = 0; i < catalog->tasks.count; i++)
		if (catalog->tasks.items[i].id && !snapshot->members[i].has_ended_before)
			vec_push(&order, { catalog->tasks.items[i].start, i });
	vec_sort_by_key(&order);
	memset(&listed->tasks, 0, sizeof(listed->tasks));
	vec_each(each, &order) {
		snapshot->members[each->task].number = listed->tasks.count;
		vec_push(&listed->tasks, catalog->tasks.items[each->task]);
	}
	vec_free(&order);
}

static void add_reason(struct catalog *listed, const struct catalog *catalog,
		       const struct snapshot_reason *reason)
{
	vec_push(&listed->facts, { "snapshot", reason->text });
	if (reason->exit_time)
		vec_push(&listed->properties,
			 { PROPERTY_SLOW_CALL, (reason->entry_time + reason->exit_time) / 2,
			   catalog->tasks.items[reason->task].id, "" });
}

static void put_catalog(struct snapshot *snapshot, const struct catalog *catalog,
			const snapshot_reason_vec *reasons)
{
	struct catalog listed = *catalog;
	struct catalog_progress progress = { 0 };
	byte_vec payload = { 0 };

	list_tasks(snapshot, catalog, &listed);
	memset(&listed.facts, 0, sizeof(listed.facts));
	vec_append(&listed.facts, catalog->facts.items, catalog->facts.count);
	memset(&listed.properties, 0, sizeof(listed.properties));
	vec_append(&listed.properties, catalog->properties.items, catalog->properties.count);
	/* A second chunk, even if short, tells a reader how many items a damaged first one had. */
	for (int pass = 0; pass < 2; pass++) {
		while (catalog_chunk_put(&payload, &listed, &progress))
			put_chunk(snapshot, &snapshot->opening,
				  (struct chunk_header){ .type = CHUNK_CATALOG }, &payload);
		for (size_t i = 0; !pass && i < reasons->count; i++)
			add_reason(&listed, catalog, &reasons->items[i]);
	}
	vec_free(&listed.properties);
	vec_free(&listed.facts);
	vec_free(&listed.tasks);
	vec_free(&payload);
}

/* A task that has done nothing for long may be just the one that the others wait for. */
static void put_idle_tasks(struct snapshot *snapshot, struct writer *writer, size_t count,
			   uint64_t horizon)
{
	for (uint32_t i = 0; i < count; i++)
		if (!snapshot->members[i].is_buffered)
			writer_restate(writer, i,
				       (struct chunk_header){ .type = CHUNK_EVENTS,
							      .flags = CHUNK_BEGINS_LATE,
							      .task = snapshot->members[i].number,
							      .first_time = horizon },
				       &snapshot->closing);
}

struct snapshot *snapshot_take(struct flight_buffer *buffer, struct writer *writer,
			       const snapshot_reason_vec *reasons)
{
	struct snapshot *snapshot = allocate(struct snapshot);
	int error = writer_flush(writer);
	byte_vec nothing = { 0 };
	uint64_t horizon;

	snapshot->members = allocate_array(struct member, buffer->catalog->tasks.count + 1);
	snapshot->error = error;
	choose_starts(snapshot, buffer, reasons);
	horizon = choose_chunks(snapshot, buffer);
	flight_buffer_prune_catalog(buffer);
	file_header_put(&snapshot->opening);
	put_catalog(snapshot, buffer->catalog, reasons);
	put_idle_tasks(snapshot, writer, buffer->catalog->tasks.count, horizon);
	put_chunk(snapshot, &snapshot->closing, END_HEADER(END_LEAVES_TASKS), &nothing);
	flight_buffer_pin(buffer, &snapshot->chunks);
	return snapshot;
}

uint64_t snapshot_size(const struct snapshot *snapshot)
{
	return snapshot->opening.count + snapshot->chunk_bytes + snapshot->closing.count;
}

/* The reader passes over the events of a task's first chunk that lie before the header's time. */
static struct chunk_header adapt_header(struct snapshot *snapshot, struct chunk_header header)
{
	struct member *member = &snapshot->members[header.task];

	header.task = member->number;
	if (!member->has_begun && (header.sequence || header.first_time < member->start)) {
		if (header.first_time <= member->start)
			header.flags &= ~CHUNK_FOLLOWS_GAP;
		header.flags |= CHUNK_BEGINS_LATE;
		header.first_time = member->start;
	}
	member->has_begun = true;
	return header;
}

static void write_out(struct snapshot *snapshot, int fd, byte_vec *bytes)
{
	snapshot->error = snapshot->error ?: file_write(fd, bytes->items, bytes->count);
	bytes->count = 0;
}

int snapshot_write(struct snapshot *snapshot, int fd)
{
	byte_vec *bytes = &snapshot->opening;

	while (snapshot->next_chunk < snapshot->chunks.count && !snapshot->error) {
		struct flight_chunk *chunk = snapshot->chunks.items[snapshot->next_chunk++];
		struct chunk_header header = adapt_header(snapshot, chunk->header);

		chunk_header_put(bytes, &header);
		vec_append(bytes, chunk->payload, header.stored_size);
		chunk->is_pinned = false;
		if (bytes->count >= WRITE_BYTES)
			write_out(snapshot, fd, bytes);
	}
	write_out(snapshot, fd, bytes);
	write_out(snapshot, fd, &snapshot->closing);
	return snapshot->error;
}

void snapshot_free(struct snapshot *snapshot)
{
	while (snapshot->next_chunk < snapshot->chunks.count)
		snapshot->chunks.items[snapshot->next_chunk++]->is_pinned = false;
	vec_free(&snapshot->chunks);
	vec_free(&snapshot->opening);
	vec_free(&snapshot->closing);
	free(snapshot->members);
	free(snapshot);
}
