#include "user/store/flight_buffer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>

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
int ring_open(struct ring *ring, uint64_t size, struct catalog *catalog)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*ring = (struct ring){ .size = size, .catalog = catalog };
	if (bytes == MAP_FAILED)
		return fail(errno, "cannot get %" PRIu64 " bytes for the ring: %s; lower --ring",
			    size, strerror(errno));
	munmap(bytes, size);
	catalog->most_texts = MOST_TEXTS;
	return 0;
}

void ring_close(struct ring *ring)
{
	vec_each(chunk, &ring->chunks)
		free(*chunk);
	vec_free(&ring->chunks);
	vec_free(&ring->ranks);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct ring_chunk *a = *(struct ring_chunk *const *)left;
	const struct ring_chunk *b = *(struct ring_chunk *const *)right;

	return compare_numbers(a->rank, b->rank) ?: compare_numbers(a->serial, b->serial);
}

static void heap_push(ring_chunk_vec *heap, struct ring_chunk *chunk)
{
	size_t at = heap->count;

	vec_push(heap, chunk);
	for (; at && compare_chunks(&chunk, &heap->items[(at - 1) / 2]) < 0; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = chunk;
}

static void heap_pop(ring_chunk_vec *heap)
{
	struct ring_chunk *last = heap->items[--heap->count];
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

static uint64_t *rank_of(struct ring *ring, uint32_t task)
{
	while (ring->ranks.count <= task)
		vec_push(&ring->ranks, 0);
	return &ring->ranks.items[task];
}

void ring_favour(struct ring *ring, uint32_t task)
{
	*rank_of(ring, task) = ring->highest_rank;
}

ring_chunk_vec ring_list(const struct ring *ring)
{
	ring_chunk_vec list = { 0 };

	vec_append(&list, ring->chunks.items, ring->chunks.count);
	vec_sort(&list, compare_chunks);
	return list;
}

void ring_pin(struct ring *ring, const ring_chunk_vec *chunks)
{
	vec_each(chunk, chunks)
		(*chunk)->is_pinned = true;
	ring->patience = PATIENCE;
}

bool ring_wait(struct ring *ring)
{
	uint64_t start = clock_now(), waited;

	if (!ring->patience)
		return false;
	nanosleep(&(struct timespec){ 0, NAP }, NULL);
	waited = clock_now() - start;
	ring->patience -= MIN(ring->patience, waited);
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

void ring_weed_catalog(struct ring *ring)
{
	struct catalog *catalog = ring->catalog;
	uint64_t since = clock_now() - YOUTH;
	struct table living = { 0 };

	vec_each(task, &catalog->tasks)
		table_put(&living, task->process, task);
	keep_living(&catalog->mappings, &living, since);
	keep_living(&catalog->images, &living, since);
	table_clear(&living, NULL);
	ring->process_items = catalog->mappings.count + catalog->images.count;
}

static void forget_task(struct ring *ring, uint32_t task)
{
	struct catalog *catalog = ring->catalog;

	catalog_forget_task(catalog, task);
	*rank_of(ring, task) = 0;
	if (catalog->mappings.count + catalog->images.count >
	    2 * ring->process_items + FEW_PROCESS_ITEMS)
		ring_weed_catalog(ring);
}

static void note_discarded(struct ring *ring, const struct chunk_header *header)
{
	ring->horizon = MAX(ring->horizon, header->last_time + 1);
	if (header->flags & CHUNK_ENDS_TASK)
		forget_task(ring, header->task);
}

/* Discards no chunk of a higher rank, so there may still be no room when this returns true. */
static bool make_room(struct ring *ring, size_t size, uint64_t rank)
{
	while (ring->size - ring->used < size && ring->chunks.items[0]->rank <= rank) {
		struct ring_chunk *oldest = ring->chunks.items[0];

		while (oldest->is_pinned)
			if (!ring_wait(ring))
				return false;
		heap_pop(&ring->chunks);
		ring->used -= CHUNK_HEADER_SIZE + oldest->header.stored_size;
		note_discarded(ring, &oldest->header);
		free(oldest);
	}
	return true;
}

static void keep(struct ring *ring, const byte_vec *bytes, uint64_t rank)
{
	struct ring_chunk *chunk =
		reallocate(NULL, 1, sizeof(*chunk) + bytes->count - CHUNK_HEADER_SIZE);

	*chunk = (struct ring_chunk){ rank, ring->written };
	chunk_header_parse(bytes->items, &chunk->header);
	memcpy(chunk->payload, bytes->items + CHUNK_HEADER_SIZE, chunk->header.stored_size);
	heap_push(&ring->chunks, chunk);
	ring->used += bytes->count;
	ring->written += bytes->count;
	ring->highest_rank = MAX(ring->highest_rank, rank);
	*rank_of(ring, chunk->header.task) = rank;
}

static bool has_chunk_of(const struct ring *ring, uint32_t task)
{
	vec_each(chunk, &ring->chunks)
		if ((*chunk)->header.task == task)
			return true;
	return false;
}

static int put(void *context, const struct chunk_header *header, const byte_vec *bytes)
{
	struct ring *ring = context;
	uint64_t rank;

	if (!header || header->type != CHUNK_EVENTS)
		return 0;
	rank = MAX(header->last_time, *rank_of(ring, header->task));
	if (bytes->count > ring->size || !make_room(ring, bytes->count, rank)) {
		if (outlet_may_refuse(header))
			return -ENOBUFS;
		if (!header->sequence || !has_chunk_of(ring, header->task))
			note_discarded(ring, header);
	} else if (ring->size - ring->used < bytes->count) {
		note_discarded(ring, header);
	} else {
		keep(ring, bytes, rank);
	}
	return 0;
}

struct outlet ring_outlet(struct ring *ring)
{
	return (struct outlet){ put, ring, ring->size };
}
