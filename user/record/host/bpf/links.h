/* Ties a BPF program to uprobes: many to a link where the kernel can, and else one by one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct bpf_program;
struct probe_link;

/* In place of a process: all that map the file, now or later. */
#define EVERY_PROCESS INT32_MIN

struct link_request {
	int file;
	pid_t process; /* no other process is affected */
	bool returns; /* uretprobes */
	uint32_t count;
	const uint64_t *offsets, *cookies;
	const uint64_t *counters; /* or NULL; the offsets of semaphores, or 0 for none */
};

/* Loads and unloads an empty uprobe program. Returns 0 or an undescribed negative errno. */
int links_try_program(void);

/*
 * Whether each probe has to be a perf event of its own. Such probes are slow to remove, and know a
 * process by the memory of its first thread. Only a privileged caller gets a true answer.
 */
bool links_are_single(void);

/* To be called on a uprobe program before it is loaded. */
void links_prepare(struct bpf_program *program);

/* Puts all of the probes in place or none. Returns 0 or an undescribed negative errno. */
int link_create(const struct bpf_program *program, const struct link_request *request,
		struct probe_link **link);

/* Takes the probes away in the background; see async_close.h. `link` may be NULL. */
void link_close(struct probe_link *link);
