#include "user/store/snapshot.h"

#include <errno.h>
#include <sys/param.h>

#include "user/base/file.h"
#include "user/store/catalog_chunk.h"

#define WRITE_BYTES (128 << 10)

/* By the task's number in the recorder's catalog. */
struct member {
	uint32_t number; /* in the snapshot */
	uint64_t earliest_entry; /* of an occasion, or 0 */
	bool is_in_ring, has_begun;
};

struct snapshot {
	struct ring *ring;
	uint64_t start, end;
	struct member *members;
	byte_vec opening, closing; /* what comes before and after the ring's chunks */
	int error;
};

/* Returns a time from which the ring has some events. */
static uint64_t find_members(struct snapshot *snapshot)
{
	struct chunk_header header;
	uint64_t horizon = 0;

	for (uint64_t position = snapshot->start; position < snapshot->end;) {
		position = ring_read_header(snapshot->ring, position, &header);
		snapshot->members[header.task].is_in_ring = true;
		horizon = horizon ?: header.first_time;
	}
	return horizon;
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
static void list_tasks(struct snapshot *snapshot, struct catalog *listed)
{
	const struct catalog *catalog = snapshot->ring->catalog;
	VEC(struct {
		uint64_t start;
		uint32_t task;
	}) order = { 0 };

	for (uint32_t i = 0; i < catalog->tasks.count; i++)
		if (catalog->tasks.items[i].id)
			vec_push(&order, { catalog->tasks.items[i].start, i });
	vec_sort_by_key(&order);
	memset(&listed->tasks, 0, sizeof(listed->tasks));
	vec_each(each, &order) {
		snapshot->members[each->task].number = listed->tasks.count;
		vec_push(&listed->tasks, catalog->tasks.items[each->task]);
	}
	vec_free(&order);
}

static void put_catalog(struct snapshot *snapshot, const occasion_vec *occasions)
{
	const struct catalog *catalog = snapshot->ring->catalog;
	struct catalog listed = *catalog;
	struct catalog_progress progress = { 0 };
	byte_vec payload = { 0 };

	list_tasks(snapshot, &listed);
	memset(&listed.facts, 0, sizeof(listed.facts));
	vec_append(&listed.facts, catalog->facts.items, catalog->facts.count);
	/* A second chunk, even if short, tells a reader how many items a damaged first one had. */
	for (int pass = 0; pass < 2; pass++) {
		while (catalog_chunk_put(&payload, &listed, &progress))
			put_chunk(snapshot, &snapshot->opening,
				  (struct chunk_header){ .type = CHUNK_CATALOG }, &payload);
		for (size_t i = 0; !pass && i < occasions->count; i++)
			vec_push(&listed.facts, { "snapshot", occasions->items[i].text });
	}
	vec_free(&listed.facts);
	vec_free(&listed.tasks);
	vec_free(&payload);
}

/* A task that has done nothing for long may be just the one that the others wait for. */
static void put_idle_tasks(struct snapshot *snapshot, struct writer *writer, uint64_t horizon)
{
	for (uint32_t i = 0; i < snapshot->ring->catalog->tasks.count; i++)
		if (!snapshot->members[i].is_in_ring)
			writer_restate(writer, i,
				       (struct chunk_header){ .type = CHUNK_EVENTS,
							      .flags = CHUNK_BEGINS_LATE,
							      .task = snapshot->members[i].number,
							      .first_time = horizon },
				       &snapshot->closing);
}

struct snapshot *snapshot_take(struct ring *ring, struct writer *writer,
			       const occasion_vec *occasions)
{
	struct snapshot *snapshot = allocate(struct snapshot);
	int error = writer_flush(writer);
	byte_vec nothing = { 0 };

	*snapshot =
		(struct snapshot){ ring, ring->tail, ring->head,
				   allocate_array(struct member, ring->catalog->tasks.count + 1),
				   .error = error };
	vec_each(occasion, occasions) {
		uint64_t *earliest = &snapshot->members[occasion->task].earliest_entry;

		if (occasion->entry_time && (!*earliest || occasion->entry_time < *earliest))
			*earliest = occasion->entry_time;
	}
	ring_weed_catalog(ring);
	file_header_put(&snapshot->opening);
	put_catalog(snapshot, occasions);
	put_idle_tasks(snapshot, writer, find_members(snapshot));
	put_chunk(snapshot, &snapshot->closing, END_HEADER(END_LEAVES_TASKS), &nothing);
	ring_pin(ring);
	return snapshot;
}

uint64_t snapshot_size(const struct snapshot *snapshot)
{
	return snapshot->opening.count + (snapshot->end - snapshot->start) +
	       snapshot->closing.count;
}

static void adapt_header(struct snapshot *snapshot, struct chunk_header *header)
{
	struct member *member = &snapshot->members[header->task];

	header->task = member->number;
	if (!member->has_begun && header->sequence) {
		header->flags = (header->flags & ~CHUNK_FOLLOWS_GAP) | CHUNK_BEGINS_LATE;
		if (member->earliest_entry)
			header->first_time = MIN(header->first_time, member->earliest_entry - 1);
	}
	member->has_begun = true;
}

static void write_out(struct snapshot *snapshot, int fd, byte_vec *bytes)
{
	snapshot->error = snapshot->error ?: file_write(fd, bytes->items, bytes->count);
	bytes->count = 0;
}

int snapshot_write(struct snapshot *snapshot, int fd)
{
	byte_vec *bytes = &snapshot->opening;
	struct ring *ring = snapshot->ring;
	struct chunk_header header;

	for (uint64_t position = snapshot->start; position < snapshot->end && !snapshot->error;) {
		uint64_t next = ring_read_header(ring, position, &header);

		adapt_header(snapshot, &header);
		chunk_header_put(bytes, &header);
		vec_reserve(bytes, bytes->count + header.stored_size);
		ring_read(ring, position + CHUNK_HEADER_SIZE, bytes->items + bytes->count,
			  header.stored_size);
		bytes->count += header.stored_size;
		position = next;
		ring->pin = position < snapshot->end ? position : NOT_PINNED;
		if (bytes->count >= WRITE_BYTES)
			write_out(snapshot, fd, bytes);
	}
	write_out(snapshot, fd, bytes);
	write_out(snapshot, fd, &snapshot->closing);
	return snapshot->error;
}

void snapshot_free(struct snapshot *snapshot)
{
	snapshot->ring->pin = NOT_PINNED;
	vec_free(&snapshot->opening);
	vec_free(&snapshot->closing);
	free(snapshot->members);
	free(snapshot);
}
