/* Perf events that follow some tasks and their descendants, with a ring buffer for each CPU. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "user/base/bytes.h"

struct perf_ring {
	int cpu, fd;
	struct perf_event_mmap_page *page;
};

/* Zeroed but for the first three members, it has no events. */
struct perf_rings {
	size_t size; /* of each ring, a power of two; it shrinks to what this user may lock */
	bool ends_at_exec; /* for --exe, which stops tracing a task at an exec, and may resume */
	bool no_children; /* only threads inherit the events */
	VEC(struct perf_ring) rings;
	VEC(int) fds; /* the rings' own come first */
	size_t fds_in_use; /* after the last close_finished() */
	uint64_t counted; /* lost records, by the events that have been closed */
	uint64_t lost; /* records, as far as the rings have said */
	byte_vec joined; /* a record that wraps around */
};

/* With PERF_SAMPLE_TID and PERF_SAMPLE_TIME, a sample begins with this and other records end so. */
struct perf_sample_id {
	uint32_t process, task;
	uint64_t time;
};

/* `body` is what follows the header, and lasts until the handler returns. */
typedef void perf_handler(void *context, const struct perf_event_header *header,
			  struct scanner body);

/*
 * Adds an inherited event on CLOCK_MONOTONIC, which starts at once or else at the task's exec.
 * Returns 0 or an undescribed negative errno.
 */
int perf_rings_add(struct perf_rings *rings, struct perf_event_attr attributes, pid_t task,
		   bool before_exec);

/* Hands over what has been written since the last call, one ring after another. */
void perf_rings_read(struct perf_rings *rings, perf_handler *handler, void *context);

/* Returns how many records were lost in all. */
uint64_t perf_rings_close(struct perf_rings *rings);
