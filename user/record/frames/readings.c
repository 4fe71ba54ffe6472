#include "user/record/frames/readings.h"

#include "user/plan/captures.h"

/* A program can forge readings, so what they take is bounded. */
#define MOST_PENDING 1024
#define MOST_BYTES (1 << 16)

/* Arguments, what is read at an exit, or the counters at an entry. */
static int purpose_of(uint16_t results)
{
	return results & RESULT_AT_ENTRY ? 2 : !!results;
}

static struct pending_readings *find(struct readings *readings, uint64_t slot, uint16_t results)
{
	vec_each(pending, &readings->pending)
		if (pending->slot == slot && purpose_of(pending->results) == purpose_of(results))
			return pending;
	return NULL;
}

static byte_vec *bytes_for(struct readings *readings, uint64_t slot, uint16_t results)
{
	struct pending_readings *pending = find(readings, slot, results);

	if (pending)
		return &pending->bytes;
	vec_push(&readings->pending, { slot, results });
	return &vec_last(&readings->pending)->bytes;
}

void readings_add(struct readings *readings, uint64_t slot, uint16_t results, const void *data,
		  size_t size)
{
	byte_vec *bytes;

	if (readings->pending.count > MOST_PENDING)
		readings_drop(readings, UINT64_MAX);
	bytes = bytes_for(readings, slot, results);
	if (bytes->count < MOST_BYTES)
		vec_append(bytes, data, size);
}

void readings_skip(struct readings *readings, uint64_t slot, uint32_t count)
{
	struct pending_readings *pending = find(readings, slot, 0);

	for (; pending && count && pending->bytes.count; count--) {
		size_t size = READING_BYTES(((const struct reading *)pending->bytes.items)->length);

		pending->bytes.count -= size;
		memmove(pending->bytes.items, pending->bytes.items + size, pending->bytes.count);
	}
}

void readings_share_results(struct readings *readings, uint64_t from, uint64_t to)
{
	const struct pending_readings *found = find(readings, from, RESULT_WORD);
	struct pending_readings original;
	byte_vec *copy;

	if (!found)
		return;
	original = *found;
	copy = bytes_for(readings, to, original.results);
	vec_append(copy, original.bytes.items, original.bytes.count);
}

void readings_drop(struct readings *readings, uint64_t slot)
{
	for (size_t i = readings->pending.count; i--;) {
		struct pending_readings *pending = &readings->pending.items[i];

		if (pending->slot > slot)
			continue;
		vec_free(&pending->bytes);
		vec_remove(&readings->pending, pending);
	}
}

static const char *name_address(void *space, uint64_t address)
{
	return space_name_data(space, address);
}

/* Readings that are missing, or make no sense, count as not read. */
static void split(const struct pending_readings *pending, const struct reading **list)
{
	static const struct reading unread;
	size_t at = 0;

	for (int i = 0; i < MAX_READS; i++) {
		const struct reading *reading =
			pending && pending->bytes.count - at >= sizeof(*reading) ?
				(const void *)(pending->bytes.items + at) :
				NULL;

		if (reading && READING_BYTES(reading->length) > pending->bytes.count - at)
			reading = NULL;
		list[i] = reading ?: &unread;
		at += reading ? READING_BYTES(reading->length) : 0;
	}
}

static const uint8_t *render(struct readings *readings, struct address_space *space,
			     const struct layout *layout, const struct reading *const *list)
{
	layout_render(layout, list, (struct symbolizer){ name_address, space }, &readings->builder);
	return value_builder_finish(&readings->builder);
}

const uint8_t *readings_arguments(struct readings *readings, struct address_space *space,
				  const struct layout *layout, uint64_t slot)
{
	const struct reading *list[MAX_READS];

	split(find(readings, slot, 0), list);
	return render(readings, space, layout, list);
}

const uint8_t *readings_result(struct readings *readings, struct address_space *space,
			       const struct layout *layout, uint64_t slot)
{
	const struct pending_readings *pending = find(readings, slot, RESULT_WORD);
	uint8_t kind = captures_result_kind(layout);
	const struct reading *list[MAX_READS];

	if (kind && !(pending && pending->results & kind))
		return NULL;
	split(pending, list);
	return render(readings, space, layout,
		      list + (kind ? __builtin_popcount(pending->results & (kind - 1)) : 0));
}

uint16_t readings_list(struct readings *readings, uint64_t slot, bool at_entry,
		       const struct reading **list)
{
	const struct pending_readings *pending =
		find(readings, slot, at_entry ? RESULT_AT_ENTRY : RESULT_WORD);

	split(pending, list);
	return pending ? pending->results : 0;
}

void readings_free(struct readings *readings)
{
	readings_drop(readings, UINT64_MAX);
	vec_free(&readings->pending);
	value_builder_free(&readings->builder);
}
