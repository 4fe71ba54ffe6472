#include "user/store/flight_buffer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/table.h"

/* The program may be waiting for the recorder meanwhile. */
#define PATIENCE (100 * MILLISECOND)
#define NAP (200 * MICROSECOND)

/* Chunks refer to texts by number, so those cannot be forgotten. */
#define MOST_TEXTS (1 << 17)

#define FEW_PROCESS_ITEMS 1024

/* A process may have mappings a little before it has a task. */
#define YOUTH SECOND

/* The chunks are allocated one by one, so this only asks whether so much memory could be had. */
int flight_buffer_open(struct flight_buffer *buffer, uint64_t size, struct catalog *catalog)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*buffer = (struct flight_buffer){ .size = size, .catalog = catalog };
	if (bytes == MAP_FAILED)
		return fail(errno, "cannot get %" PRIu64 " bytes for the ring: %s; lower --ring",
			    size, strerror(errno));
	munmap(bytes, size);
	catalog->most_texts = MOST_TEXTS;
	return 0;
}

void flight_buffer_close(struct flight_buffer *buffer)
{
	vec_each(chunk, &buffer->chunks)
		free(*chunk);
	vec_free(&buffer->chunks);
	vec_free(&buffer->ranks);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct flight_chunk *a = *(struct flight_chunk *const *)left;
	const struct flight_chunk *b = *(struct flight_chunk *const *)right;

	return compare_numbers(a->rank, b->rank) ?: compare_numbers(a->serial, b->serial);
}

static void heap_push(flight_chunk_vec *heap, struct flight_chunk *chunk)
{
	size_t at = heap->count;

	vec_push(heap, chunk);
	for (; at && compare_chunks(&chunk, &heap->items[(at - 1) / 2]) < 0; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = chunk;
}

static void heap_pop(flight_chunk_vec *heap)
{
	struct flight_chunk *last = heap->items[--heap->count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count &&
			 compare_chunks(&heap->items[child + 1], &heap->items[child]) < 0;
		if (compare_chunks(&last, &heap->items[child]) < 0)
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = last;
}

static uint64_t *rank_of(struct flight_buffer *buffer, uint32_t task)
{
	while (buffer->ranks.count <= task)
		vec_push(&buffer->ranks, 0);
	return &buffer->ranks.items[task];
}

void flight_buffer_favour_task(struct flight_buffer *buffer, uint32_t task)
{
	*rank_of(buffer, task) = buffer->highest_rank;
}

flight_chunk_vec flight_buffer_list(const struct flight_buffer *buffer)
{
	flight_chunk_vec list = { 0 };

	vec_append(&list, buffer->chunks.items, buffer->chunks.count);
	vec_sort(&list, compare_chunks);
	return list;
}

void flight_buffer_pin(struct flight_buffer *buffer, const flight_chunk_vec *chunks)
{
	vec_each(chunk, chunks)
		(*chunk)->is_pinned = true;
	buffer->patience = PATIENCE;
}

bool flight_buffer_wait(struct flight_buffer *buffer)
{
	uint64_t start = clock_now(), waited;

	if (!buffer->patience)
		return false;
	nanosleep(&(struct timespec){ 0, NAP }, NULL);
	waited = clock_now() - start;
	buffer->patience -= MIN(buffer->patience, waited);
	return true;
}

#define keep_living(vec, living, since)                                                \
	do {                                                                           \
		size_t kept = 0;                                                       \
		vec_each(item, vec)                                                    \
			if (item->time >= (since) || table_get(living, item->process)) \
				(vec)->items[kept++] = *item;                          \
		(vec)->count = kept;                                                   \
	} while (0)

void flight_buffer_prune_catalog(struct flight_buffer *buffer)
{
	struct catalog *catalog = buffer->catalog;
	uint64_t since = clock_now() - YOUTH;
	struct table living = { 0 };

	vec_each(task, &catalog->tasks)
		table_put(&living, task->process, task);
	keep_living(&catalog->mappings, &living, since);
	keep_living(&catalog->images, &living, since);
	table_clear(&living, NULL);
	buffer->process_items = catalog->mappings.count + catalog->images.count;
}

static void forget_task(struct flight_buffer *buffer, uint32_t task)
{
	struct catalog *catalog = buffer->catalog;

	catalog_forget_task(catalog, task);
	*rank_of(buffer, task) = 0;
	if (catalog->mappings.count + catalog->images.count >
	    2 * buffer->process_items + FEW_PROCESS_ITEMS)
		flight_buffer_prune_catalog(buffer);
}

static bool is_change_of_probes(const struct catalog_property *property)
{
	return property->kind == PROPERTY_PROBES_ON || property->kind == PROPERTY_PROBES_OFF;
}

/* Of the changes to a function's probes before the horizon, only the last still matters. */
static void prune_properties(struct flight_buffer *buffer)
{
	typeof(buffer->catalog->properties) *all = &buffer->catalog->properties;
	struct table last = { 0 };
	size_t kept = 0;

	vec_each(property, all)
		if (is_change_of_probes(property) && property->number < buffer->horizon)
			table_put(&last, property->end, property);
	vec_each(property, all) {
		if (is_change_of_probes(property) &&
		    (uintptr_t)table_get(&last, property->end) > (uintptr_t)property)
			free((char *)property->text);
		else
			all->items[kept++] = *property;
	}
	buffer->properties = all->count = kept;
	table_clear(&last, NULL);
}

static void note_discarded(struct flight_buffer *buffer, const struct chunk_header *header)
{
	buffer->horizon = MAX(buffer->horizon, header->last_time + 1);
	if (header->flags & CHUNK_ENDS_TASK)
		forget_task(buffer, header->task);
	if (buffer->catalog->properties.count > 2 * buffer->properties + FEW_PROCESS_ITEMS)
		prune_properties(buffer);
}

/* Discards no chunk of a higher rank, so there may still be no room when this returns true. */
static bool make_room(struct flight_buffer *buffer, size_t size, uint64_t rank)
{
	while (buffer->size - buffer->used < size && buffer->chunks.items[0]->rank <= rank) {
		struct flight_chunk *oldest = buffer->chunks.items[0];

		while (oldest->is_pinned)
			if (!flight_buffer_wait(buffer))
				return false;
		heap_pop(&buffer->chunks);
		buffer->used -= CHUNK_HEADER_SIZE + oldest->header.stored_size;
		note_discarded(buffer, &oldest->header);
		free(oldest);
	}
	return true;
}

static void keep(struct flight_buffer *buffer, const byte_vec *bytes, uint64_t rank)
{
	struct flight_chunk *chunk =
		reallocate(NULL, 1, sizeof(*chunk) + bytes->count - CHUNK_HEADER_SIZE);

	*chunk = (struct flight_chunk){ rank, buffer->written };
	chunk_header_parse(bytes->items, &chunk->header);
	memcpy(chunk->payload, bytes->items + CHUNK_HEADER_SIZE, chunk->header.stored_size);
	heap_push(&buffer->chunks, chunk);
	buffer->used += bytes->count;
	buffer->written += bytes->count;
	buffer->highest_rank = MAX(buffer->highest_rank, rank);
	*rank_of(buffer, chunk->header.task) = rank;
}

static bool has_chunk_of(const struct flight_buffer *buffer, uint32_t task)
{
	vec_each(chunk, &buffer->chunks)
		if ((*chunk)->header.task == task)
			return true;
	return false;
}

static int put(void *context, const struct chunk_header *header, const byte_vec *bytes)
{
	struct flight_buffer *buffer = context;
	uint64_t rank;

	if (!header || header->type != CHUNK_EVENTS)
		return 0;
	rank = MAX(header->last_time, *rank_of(buffer, header->task));
	if (bytes->count > buffer->size || !make_room(buffer, bytes->count, rank)) {
		if (chunk_sink_may_refuse(header))
			return -ENOBUFS;
		if (!header->sequence || !has_chunk_of(buffer, header->task))
			note_discarded(buffer, header);
	} else if (buffer->size - buffer->used < bytes->count) {
		note_discarded(buffer, header);
	} else {
		keep(buffer, bytes, rank);
	}
	return 0;
}

struct chunk_sink flight_buffer_sink(struct flight_buffer *buffer)
{
	return (struct chunk_sink){ put, buffer, buffer->size };
}
