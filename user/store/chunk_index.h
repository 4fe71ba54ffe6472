/* The state of an open recording: where its chunks are, and what damage has been found. */
#pragma once

#include "user/store/catalog_chunk.h"
#include "user/store/format.h"

struct chunk_place {
	off_t offset;
	uint64_t last_time;
};

struct task_chunks {
	VEC(struct chunk_place) places;
	uint64_t bytes;
	uint64_t start;
	bool begins_late; /* what came before `start` was not kept */
	uint32_t last_sequence;
	bool ended;
};

struct reader {
	int fd;
	uint32_t version;
	off_t size;
	ZSTD_DCtx *decompressor;
	struct workers *workers; /* NULL until chunks are read ahead */
	size_t room_ahead; /* for how many more */
	struct catalog catalog;
	struct catalog_scan scan;
	enum limit passed; /* nothing more is read then */
	uint64_t memory; /* of the tasks that are being read */
	address_vec large_chunks; /* the offsets of those with room for too many frames */
	struct table tasks; /* struct task_chunks, by the task's number */
	uint64_t start;
	off_t last_hole; /* where the last stretch without a header begins, or 0 */
	uint16_t end_flags;
	bool complete, ends_in_chunk, damaged, lacks_events;
	bool has_gaps; /* which the next two texts explain */
	uint32_t discarded_text, left_out_text;
	struct table damaged_places; /* by offset */
	VEC(char *) damages; /* descriptions of the first few */
};

/* Notes damage for reader_tell(). Each offset counts once. */
void chunk_index_note_damage(struct reader *reader, off_t offset, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void chunk_index_note_lost_events(struct reader *reader, off_t offset,
				  const struct chunk_header *header);
