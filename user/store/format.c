#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_c_literalCompressionMode */
#include "user/store/format.h"

#include <errno.h>
#include <zlib.h>

#include "user/base/file.h"

#define MAGIC "\x89uktrace"
#define MAGIC_SIZE 8
#define CHECKSUM_SIZE 4
#define COMPRESSION_LEVEL 1
#define NOISE_LEVEL (-1000)
#define SMALLEST_NOISE 1024

void file_header_put(byte_vec *bytes)
{
	vec_append(bytes, MAGIC, MAGIC_SIZE);
	bytes_put_fixed(bytes, FORMAT_VERSION, 4);
}

bool file_header_read(int fd, uint32_t *version)
{
	uint8_t bytes[FILE_HEADER_SIZE];
	struct scanner scanner = scanner_over(bytes + MAGIC_SIZE, sizeof(bytes) - MAGIC_SIZE);

	if (file_read_at(fd, bytes, sizeof(bytes), 0) || memcmp(bytes, MAGIC, MAGIC_SIZE) != 0)
		return false;
	*version = scan_fixed(&scanner, 4);
	return true;
}

void chunk_header_put(byte_vec *bytes, const struct chunk_header *header)
{
	size_t start = bytes->count;

	vec_append(bytes, CHUNK_MARKER, CHUNK_MARKER_SIZE);
	bytes_put_fixed(bytes, header->type, 2);
	bytes_put_fixed(bytes, header->flags, 2);
	bytes_put_fixed(bytes, header->stored_size, 4);
	bytes_put_fixed(bytes, header->payload_size, 4);
	bytes_put_fixed(bytes, header->task, 4);
	bytes_put_fixed(bytes, header->sequence, 4);
	bytes_put_fixed(bytes, header->first_time, 8);
	bytes_put_fixed(bytes, header->last_time, 8);
	bytes_put_fixed(bytes, header->checksum, CHECKSUM_SIZE);
	bytes_put_fixed(bytes, crc32(0, bytes->items + start, bytes->count - start), CHECKSUM_SIZE);
}

/* A negative level skips most of the search, and by default the entropy coding too. */
static bool put_frame(byte_vec *bytes, ZSTD_CCtx *compressor, const uint8_t *data, size_t size,
		      int level)
{
	size_t room = ZSTD_compressBound(size), used;

	vec_reserve(bytes, bytes->count + room);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
	used = ZSTD_compress2(compressor, bytes->items + bytes->count, room, data, size);
	if (ZSTD_isError(used))
		return false;
	bytes->count += used;
	return true;
}

static bool put_frames(byte_vec *bytes, ZSTD_CCtx *compressor, const byte_vec *payload,
		       struct byte_range noise)
{
	const uint8_t *data = payload->items;

	if (noise.end - noise.start < SMALLEST_NOISE)
		return put_frame(bytes, compressor, data, payload->count, COMPRESSION_LEVEL);
	return put_frame(bytes, compressor, data, noise.start, COMPRESSION_LEVEL) &&
	       put_frame(bytes, compressor, data + noise.start, noise.end - noise.start,
			 NOISE_LEVEL) &&
	       put_frame(bytes, compressor, data + noise.end, payload->count - noise.end,
			 COMPRESSION_LEVEL);
}

int chunk_put(byte_vec *bytes, ZSTD_CCtx *compressor, struct chunk_header header,
	      const byte_vec *payload, struct byte_range noise)
{
	size_t start = bytes->count;
	bool compressed;

	if (payload->count > CHUNK_PAYLOAD_LIMIT)
		return -EOVERFLOW;
	vec_reserve(bytes, start + CHUNK_HEADER_SIZE);
	bytes->count += CHUNK_HEADER_SIZE;
	compressed = put_frames(bytes, compressor, payload, noise);
	header.stored_size = bytes->count - start - CHUNK_HEADER_SIZE;
	header.payload_size = payload->count;
	header.checksum = crc32(0, bytes->items + start + CHUNK_HEADER_SIZE, header.stored_size);
	bytes->count = start;
	if (!compressed)
		return -ENOMEM;
	chunk_header_put(bytes, &header);
	bytes->count += header.stored_size;
	return 0;
}

bool chunk_header_parse(const uint8_t *bytes, struct chunk_header *header)
{
	struct scanner scanner =
		scanner_over(bytes + CHUNK_MARKER_SIZE, CHUNK_HEADER_SIZE - CHUNK_MARKER_SIZE);

	if (memcmp(bytes, CHUNK_MARKER, CHUNK_MARKER_SIZE) != 0)
		return false;
	header->is_bare = false;
	header->type = scan_fixed(&scanner, 2);
	header->flags = scan_fixed(&scanner, 2);
	header->stored_size = scan_fixed(&scanner, 4);
	header->payload_size = scan_fixed(&scanner, 4);
	header->task = scan_fixed(&scanner, 4);
	header->sequence = scan_fixed(&scanner, 4);
	header->first_time = scan_fixed(&scanner, 8);
	header->last_time = scan_fixed(&scanner, 8);
	header->checksum = scan_fixed(&scanner, CHECKSUM_SIZE);
	return scan_fixed(&scanner, CHECKSUM_SIZE) ==
	       crc32(0, bytes, CHUNK_HEADER_SIZE - CHECKSUM_SIZE);
}

bool chunk_header_read(int fd, off_t offset, struct chunk_header *header)
{
	uint8_t bytes[CHUNK_HEADER_SIZE];

	return !file_read_at(fd, bytes, sizeof(bytes), offset) && chunk_header_parse(bytes, header);
}

/* NULL unless they are intact. */
static uint8_t *read_stored(int fd, off_t offset, const struct chunk_header *header)
{
	uint8_t *stored;

	if (header->payload_size > CHUNK_PAYLOAD_LIMIT ||
	    header->stored_size > ZSTD_compressBound(header->payload_size) + SMALLEST_NOISE)
		return NULL;
	stored = reallocate(NULL, 1, header->stored_size);
	if (!file_read_at(fd, stored, header->stored_size, offset + CHUNK_HEADER_SIZE) &&
	    crc32(0, stored, header->stored_size) == header->checksum)
		return stored;
	free(stored);
	return NULL;
}

bool chunk_is_intact(int fd, off_t offset, const struct chunk_header *header)
{
	uint8_t *stored = read_stored(fd, offset, header);
	bool intact = stored;

	free(stored);
	return intact;
}

bool chunk_payload_read(int fd, off_t offset, const struct chunk_header *header,
			ZSTD_DCtx *decompressor, byte_vec *payload)
{
	size_t size = header->payload_size;
	uint8_t *stored = read_stored(fd, offset, header);
	bool intact = stored;

	if (intact) {
		vec_reserve(payload, size);
		intact = ZSTD_decompressDCtx(decompressor, payload->items, size, stored,
					     header->stored_size) == size;
	}
	payload->count = intact ? size : 0;
	free(stored);
	return intact;
}
