#include "user/store/ring.h"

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

int ring_open(struct ring *ring, uint64_t size, struct catalog *catalog)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*ring = (struct ring){ .size = size, .catalog = catalog, .pin = NOT_PINNED };
	if (bytes == MAP_FAILED)
		return fail(errno, "cannot get %" PRIu64 " bytes for the ring: %s; lower --ring",
			    size, strerror(errno));
	ring->bytes = bytes;
	catalog->most_texts = MOST_TEXTS;
	return 0;
}

void ring_close(struct ring *ring)
{
	if (ring->bytes)
		munmap(ring->bytes, ring->size);
}

void ring_read(const struct ring *ring, uint64_t position, void *data, size_t size)
{
	size_t at = position % ring->size, first = MIN(size, ring->size - at);

	memcpy(data, ring->bytes + at, first);
	memcpy((uint8_t *)data + first, ring->bytes, size - first);
}

static void append(struct ring *ring, const byte_vec *bytes)
{
	size_t at = ring->head % ring->size, first = MIN(bytes->count, ring->size - at);

	memcpy(ring->bytes + at, bytes->items, first);
	memcpy(ring->bytes, bytes->items + first, bytes->count - first);
	ring->head += bytes->count;
}

uint64_t ring_read_header(const struct ring *ring, uint64_t position, struct chunk_header *header)
{
	uint8_t bytes[CHUNK_HEADER_SIZE];

	ring_read(ring, position, bytes, sizeof(bytes));
	chunk_header_parse(bytes, header);
	return position + CHUNK_HEADER_SIZE + header->stored_size;
}

void ring_pin(struct ring *ring)
{
	ring->pin = ring->tail;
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
	if (catalog->mappings.count + catalog->images.count >
	    2 * ring->process_items + FEW_PROCESS_ITEMS)
		ring_weed_catalog(ring);
}

static bool discard_oldest(struct ring *ring)
{
	struct chunk_header header;
	uint64_t next = ring_read_header(ring, ring->tail, &header);

	while (next > ring->pin)
		if (!ring_wait(ring))
			return false;
	ring->tail = next;
	if (header.flags & CHUNK_ENDS_TASK)
		forget_task(ring, header.task);
	return true;
}

static bool make_room(struct ring *ring, size_t size)
{
	while (size <= ring->size && ring->size - (ring->head - ring->tail) < size)
		if (!discard_oldest(ring))
			return false;
	return size <= ring->size;
}

static bool has_chunk_of(const struct ring *ring, uint32_t task)
{
	struct chunk_header header;

	for (uint64_t position = ring->tail; position < ring->head;) {
		position = ring_read_header(ring, position, &header);
		if (header.task == task)
			return true;
	}
	return false;
}

static int put(void *context, const struct chunk_header *header, const byte_vec *bytes)
{
	struct ring *ring = context;

	if (!header || header->type != CHUNK_EVENTS)
		return 0;
	if (make_room(ring, bytes->count))
		append(ring, bytes);
	else if (outlet_may_refuse(header))
		return -ENOBUFS;
	else if (!header->sequence || !has_chunk_of(ring, header->task))
		forget_task(ring, header->task);
	return 0;
}

struct outlet ring_outlet(struct ring *ring)
{
	return (struct outlet){ put, ring, ring->size };
}
