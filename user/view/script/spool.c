#include "user/view/script/spool.h"

#include <fcntl.h>

#include "user/base/file.h"
#include "user/store/values.h"

#define BATCH_BYTES (256 << 10)

/* If the recorder is too busy to settle any time, events are fed once this many are pending. */
#define MOST_PENDING (1 << 20)

#define HIDDEN (1 << 8)
#define HAS_VALUES (1 << 9)

/* The events of a batch follow its catalog items, and refer to none that come later. */
struct batch_header {
	uint64_t settled;
	uint64_t catalog_size, events_size;
};

static void write_batch(struct spool_writer *writer, struct batch_header header,
			const byte_vec *bytes)
{
	if (!writer->error)
		writer->error = file_write(writer->fd, &header, sizeof(header)) ?:
					file_write(writer->fd, bytes->items, bytes->count);
}

void spool_flush(struct spool_writer *writer, uint64_t settled)
{
	for (; catalog_chunk_put(&writer->batch, writer->catalog, &writer->progress);
	     writer->batch.count = 0)
		write_batch(writer, (struct batch_header){ .catalog_size = writer->batch.count },
			    &writer->batch);
	writer->batch.count = 0;
	write_batch(writer, (struct batch_header){ settled, .events_size = writer->events.count },
		    &writer->events);
	writer->events.count = 0;
}

/* Zigzag-encodes a difference, which is negative if the next event's task is behind. */
static void put_change(byte_vec *bytes, uint64_t *last, uint64_t now)
{
	bytes_put_number(bytes, now < *last ? (*last - now) << 1 | 1 : (now - *last) << 1);
	*last = now;
}

static uint64_t scan_change(struct scanner *scanner, uint64_t *last)
{
	uint64_t change = scan_number(scanner);

	return *last += change & 1 ? -(change >> 1) : change >> 1;
}

void spool_put(struct spool_writer *writer, uint32_t task, const struct event *event)
{
	const uint8_t *values = event_values(event);
	byte_vec *bytes = &writer->events;

	bytes_put_number(bytes, event->kind | event->manner << 4 | (event->hidden ? HIDDEN : 0) |
					(values ? HAS_VALUES : 0));
	bytes_put_number(bytes, task);
	bytes_put_number(bytes, event->function);
	put_change(bytes, &writer->time, event->time);
	put_change(bytes, &writer->overhead, event->overhead);
	bytes_put_number(bytes, values ? values_size(values) : event->value);
	if (values)
		vec_append(bytes, values, values_size(values));
	if (bytes->count >= BATCH_BYTES)
		spool_flush(writer, 0);
}

void spool_writer_free(struct spool_writer *writer)
{
	vec_free(&writer->events);
	vec_free(&writer->batch);
}

static void scan_event(struct spool_reader *reader, struct scanner *scanner)
{
	uint64_t head = scan_number(scanner);
	uint32_t task = scan_number(scanner);
	struct event event = { .kind = head & 15,
			       .manner = head >> 4 & 15,
			       .hidden = head & HIDDEN };

	event.function = scan_number(scanner);
	event.time = scan_change(scanner, &reader->time);
	event.overhead = scan_change(scanner, &reader->overhead);
	event.value = scan_number(scanner);
	if (head & HAS_VALUES) {
		event.values = scan_part(scanner, event.value).at;
		event_keep_values(&event);
	}
	vec_push(&reader->pending, { event, reader->count++, task });
}

static int compare_events(const void *first, const void *second)
{
	const struct spooled_event *a = first, *b = second;

	return compare_numbers(a->event.time, b->event.time) ?: compare_numbers(a->order, b->order);
}

static void feed_settled(struct spool_reader *reader, struct feed *feed, uint64_t settled)
{
	struct spooled_event *events = reader->pending.items;
	size_t count = reader->pending.count, sorted = 1, fed = 0;

	while (sorted < count && events[sorted - 1].event.time <= events[sorted].event.time)
		sorted++;
	if (sorted < count)
		vec_sort(&reader->pending, compare_events);
	for (; fed < count && events[fed].event.time < settled; fed++) {
		feed_put(feed, events[fed].task, &events[fed].event);
		event_free_values(&events[fed].event);
	}
	reader->pending.count -= fed;
	if (fed)
		memmove(events, events + fed, reader->pending.count * sizeof(*events));
}

static bool read_batch(struct spool_reader *reader, struct batch_header *header, byte_vec *bytes)
{
	off_t start = reader->offset + (off_t)sizeof(*header);

	if (file_read_at(reader->fd, header, sizeof(*header), reader->offset))
		return false;
	bytes->count = header->catalog_size + header->events_size;
	vec_reserve(bytes, bytes->count);
	if (file_read_at(reader->fd, bytes->items, bytes->count, start))
		return false;
	reader->offset = start + (off_t)bytes->count;
	if (start / BATCH_BYTES != reader->offset / BATCH_BYTES)
		fallocate(reader->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  reader->offset / BATCH_BYTES * BATCH_BYTES);
	return true;
}

bool spool_read(struct spool_reader *reader, struct feed *feed)
{
	struct batch_header header;
	byte_vec bytes = { 0 };
	bool is_whole = read_batch(reader, &header, &bytes);
	struct scanner scanner = scanner_over(bytes.items, bytes.count);

	if (is_whole && header.catalog_size)
		catalog_chunk_scan(&bytes, &reader->catalog, &(struct catalog_scan){ 0 });
	while (is_whole && header.events_size && scan_left(&scanner))
		scan_event(reader, &scanner);
	vec_free(&bytes);
	if (reader->pending.count > MOST_PENDING)
		spool_drain(reader, feed);
	else if (is_whole && header.settled)
		feed_settled(reader, feed, header.settled);
	return is_whole;
}

void spool_drain(struct spool_reader *reader, struct feed *feed)
{
	feed_settled(reader, feed, UINT64_MAX);
}

void spool_reader_free(struct spool_reader *reader)
{
	vec_each(pending, &reader->pending)
		event_free_values(&pending->event);
	vec_free(&reader->pending);
	catalog_free(&reader->catalog);
}
