/* The framing of a recording: its header and its chunks. docs/file-format.md describes both. */
#pragma once

#include <sys/types.h>
#include <zstd.h>

#include "user/base/bytes.h"
#include "user/store/limits.h"

#define FORMAT_VERSION 3
#define FILE_HEADER_SIZE 12

#define CHUNK_MARKER "\xf5ukc"
#define CHUNK_MARKER_SIZE 4
#define CHUNK_HEADER_SIZE 48

enum chunk_type {
	CHUNK_CATALOG = 1,
	CHUNK_EVENTS,
	CHUNK_END,
};

/* The flags of an events chunk. */
#define CHUNK_ENDS_TASK 0x1
#define CHUNK_BEGINS_LATE 0x2 /* what the task did before the chunk's first time was not kept */
#define CHUNK_FOLLOWS_GAP 0x4 /* events were left out just before it */

/* The flags of the end chunk. */
#define END_LEAVES_TASKS 0x1 /* some tasks have no last chunk, as they ran on */
#define END_AT_LIMIT 0x2 /* of --max-size */

struct chunk_header {
	uint16_t type, flags;
	uint32_t stored_size, payload_size; /* after and before compression */
	uint32_t task, sequence;
	uint64_t first_time, last_time;
	uint32_t checksum; /* of the stored bytes */
	bool is_bare; /* not stored: the chunk has the open frames, but no events */
};

void file_header_put(byte_vec *bytes);

/* Whether the file begins as a recording does, and if so, in which version of the format. */
bool file_header_read(int fd, uint32_t *version);

struct byte_range {
	size_t start, end;
};

/*
 * Appends a chunk. Its sizes and checksums are worked out here. No time is spent on looking for
 * repetitions in the payload's `noise`. Returns 0 or a negative errno.
 */
int chunk_put(byte_vec *bytes, ZSTD_CCtx *compressor, struct chunk_header header,
	      const byte_vec *payload, struct byte_range noise);

/* Appends a header as it is, but for its own checksum. */
void chunk_header_put(byte_vec *bytes, const struct chunk_header *header);

/* The end chunk, but for its flags. It repeats the version, which has no checksum of its own. */
#define END_HEADER(end_flags)   \
	((struct chunk_header){ \
		.type = CHUNK_END, .flags = (end_flags), .sequence = FORMAT_VERSION })

/* Whether CHUNK_HEADER_SIZE bytes are an intact header. */
bool chunk_header_parse(const uint8_t *bytes, struct chunk_header *header);
bool chunk_header_read(int fd, off_t offset, struct chunk_header *header);

/* Whether the stored bytes of the chunk at `offset` are as they were written. */
bool chunk_is_intact(int fd, off_t offset, const struct chunk_header *header);

/* Replaces `payload` by that of the chunk at `offset`. Returns whether it is intact. */
bool chunk_payload_read(int fd, off_t offset, const struct chunk_header *header,
			ZSTD_DCtx *decompressor, byte_vec *payload);
