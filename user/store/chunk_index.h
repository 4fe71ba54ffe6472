/* Where a recording's chunks are: what reader.c finds out and task_reader.c goes by. */
#pragma once

#include "user/store/format.h"
#include "user/store/reader.h"

struct chunk_place {
	off_t offset;
	uint64_t last_time;
};

struct task_chunks {
	VEC(struct chunk_place) places;
	uint64_t bytes;
	uint64_t start;
	uint32_t last_sequence;
	bool ended;
};

struct reader {
	int fd;
	uint32_t version;
	off_t size;
	ZSTD_DCtx *decompressor;
	struct catalog catalog;
	size_t placeholders;
	struct table tasks; /* struct task_chunks, by the task's number */
	uint64_t start;
	off_t last_hole; /* where the last stretch without a header begins, or 0 */
	off_t end; /* where the end chunk is */
	bool complete, damaged;
};
