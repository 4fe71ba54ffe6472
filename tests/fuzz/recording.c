/*
 * An input is a recording, and two bytes that choose how it is shown. Most mutations unpack one
 * chunk and pack it again, so that they get past its checksums and its compression.
 */
#include <sys/param.h>

#include "tests/fuzz/fuzz.h"
#include "user/store/format.h"

#define CHOICE_BYTES 2
#define LARGEST_PAYLOAD 16384
#define GROWTH 64

struct chunk {
	struct chunk_header header;
	struct byte_range place;
};

typedef VEC(struct chunk) chunk_vec;

static unsigned chance;

static size_t pick(size_t count)
{
	return rand_r(&chance) % count;
}

static chunk_vec find_chunks(const uint8_t *data, size_t size)
{
	struct chunk chunk = { .place.end = FILE_HEADER_SIZE };
	chunk_vec chunks = { 0 };

	while (chunk.place.end + CHUNK_HEADER_SIZE <= size &&
	       chunk_header_parse(data + chunk.place.end, &chunk.header)) {
		chunk.place.start = chunk.place.end;
		chunk.place.end += CHUNK_HEADER_SIZE + (size_t)chunk.header.stored_size;
		if (chunk.place.end <= size && chunk.header.payload_size <= LARGEST_PAYLOAD)
			vec_push(&chunks, chunk);
	}
	return chunks;
}

static void append_mutated(byte_vec *bytes, const uint8_t *data, size_t size)
{
	size_t start = bytes->count;

	vec_append(bytes, data, size);
	vec_reserve(bytes, bytes->count + GROWTH);
	bytes->count = start + LLVMFuzzerMutate(bytes->items + start, size, size + GROWTH);
}

/* Puts a number that is likely to overflow something in the place of one. */
static void append_with_extreme(byte_vec *bytes, const uint8_t *data, size_t size)
{
	struct scanner rest = scanner_over(data, size);
	struct scanner before = scan_part(&rest, pick(size + 1));

	vec_append(bytes, before.at, scan_left(&before));
	scan_number(&rest);
	bytes_put_number(bytes, (2ULL << pick(64)) - pick(2));
	vec_append(bytes, rest.at, scan_left(&rest));
}

/* Changes one section of a catalog or one column of events, and the size that precedes it. */
static void mutate_part(byte_vec *result, const byte_vec *payload, bool is_catalog)
{
	struct scanner rest = scanner_over(payload->items, payload->count), part;
	size_t wanted = pick(is_catalog ? 9 : 4);
	byte_vec changed = { 0 };
	const uint8_t *start;

	for (size_t i = 0; i <= wanted; i++) {
		for (int numbers = is_catalog ? 1 : 2 * !i; numbers; numbers--)
			scan_number(&rest);
		start = rest.at;
		part = scan_part(&rest, scan_number(&rest));
	}
	(pick(4) ? append_mutated : append_with_extreme)(&changed, part.at, scan_left(&part));
	vec_append(result, payload->items, start - payload->items);
	bytes_put_number(result, changed.count);
	vec_append(result, changed.items, changed.count);
	vec_append(result, rest.at, scan_left(&rest));
	vec_free(&changed);
}

static void append_repacked(byte_vec *result, const uint8_t *stored, struct chunk_header header)
{
	static ZSTD_CCtx *compressor;
	byte_vec payload = { 0 }, changed = { 0 };

	vec_reserve(&payload, header.payload_size);
	if (ZSTD_decompress(payload.items, header.payload_size, stored, header.stored_size) ==
	    header.payload_size)
		payload.count = header.payload_size;
	if (!pick(8)) {
		LLVMFuzzerMutate((uint8_t *)&header, offsetof(struct chunk_header, checksum),
				 offsetof(struct chunk_header, checksum));
		vec_append(&changed, payload.items, payload.count);
	} else if (!pick(8)) {
		append_mutated(&changed, payload.items, payload.count);
	} else {
		mutate_part(&changed, &payload, header.type == CHUNK_CATALOG);
	}
	compressor = compressor ?: ZSTD_createCCtx();
	FUZZ_CHECK(!chunk_put(result, compressor, header, &changed, (struct byte_range){ 0 }));
	vec_free(&payload);
	vec_free(&changed);
}

/* The chunk is changed, or left out, or gets a changed copy before it. */
static byte_vec mutate_chunk(const uint8_t *data, size_t size, const struct chunk *chunk)
{
	size_t rest = pick(32) ? chunk->place.end : chunk->place.start;
	byte_vec result = { 0 };

	vec_append(&result, data, chunk->place.start);
	if (pick(32))
		append_repacked(&result, data + chunk->place.start + CHUNK_HEADER_SIZE,
				chunk->header);
	vec_append(&result, data + rest, size - rest);
	return result;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	chunk_vec chunks = find_chunks(data, size);
	byte_vec result;

	chance = seed;
	if (!chunks.count || !pick(32)) {
		size = LLVMFuzzerMutate(data, size, room);
	} else if (!pick(6)) {
		data[size - 1 - pick(CHOICE_BYTES)] = pick(256);
	} else {
		result = mutate_chunk(data, size, &chunks.items[pick(chunks.count)]);
		size = MIN(result.count, room);
		memcpy(data, result.items, size);
		vec_free(&result);
	}
	vec_free(&chunks);
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_write("recording", data, size);
	fuzz_show("recording", data, size);
	return 0;
}
