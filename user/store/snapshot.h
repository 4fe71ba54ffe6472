/* A copy of the flight buffer, as an ordinary recording in which all tasks begin together. */
#pragma once

#include "user/store/flight_buffer.h"
#include "user/store/writer.h"

/* Why a snapshot is taken. The call, if there is one, keeps its entry however old that is. */
struct snapshot_reason {
	char *text;
	uint32_t task;
	uint64_t entry_time, exit_time; /* 0 without a call */
};

typedef VEC(struct snapshot_reason) snapshot_reason_vec;

struct snapshot;

/* Flushes the writer, and pins the buffer's chunks. There can be only one snapshot at a time. */
struct snapshot *snapshot_take(struct flight_buffer *buffer, struct writer *writer,
			       const snapshot_reason_vec *reasons);

/* In bytes. */
uint64_t snapshot_size(const struct snapshot *snapshot);

/* Any thread may call these. The first returns 0 or a negative errno, with no description. */
int snapshot_write(struct snapshot *snapshot, int fd);
void snapshot_free(struct snapshot *snapshot);
