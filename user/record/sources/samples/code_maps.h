/*
 * The code mappings of the sampled processes. They come from perf records, and not from /proc,
 * since a sample may be read long after its code or its process has gone.
 */
#pragma once

#include "user/record/frames/address_space.h"
#include "user/record/host/memory_map.h"

struct code_file {
	char *path;
	uint64_t inode;
	struct module *module; /* NULL if it is no ELF file, or could not be opened */
};

struct code_piece {
	uint64_t start, end, bias;
	struct code_file *file;
};

/* A zeroed one is empty. */
struct code_maps {
	VEC(struct code_file *) files;
	struct table processes;
};

/* Our own, which all processes of this architecture share; or NULL. */
struct module *code_maps_open_vdso(void);

/* The region takes the place of whatever it overlaps. `task` is one of the process's. */
void code_maps_add(struct code_maps *maps, pid_t process, pid_t task, const struct region *region);

/* For each thread of a process that is running already. */
void code_maps_scan(struct code_maps *maps, pid_t process, pid_t task);

/* A new thread if the two are equal. */
void code_maps_fork(struct code_maps *maps, pid_t process, pid_t parent);
void code_maps_exec(struct code_maps *maps, pid_t process);
void code_maps_exit(struct code_maps *maps, pid_t process);

/* The trampolines of patched code, in place of those that the process had. */
void code_maps_set_areas(struct code_maps *maps, pid_t process, const struct area *areas,
			 size_t count);

/* As `leave_trampoline` in stack_walk.h. */
bool code_maps_leave_trampoline(const struct code_maps *maps, pid_t process, uint64_t *address,
				uint64_t *sp);

/* NULL if no code is known there. The result lasts until the next change. */
const struct code_piece *code_maps_find(const struct code_maps *maps, pid_t process,
					uint64_t address);
void code_maps_free(struct code_maps *maps);
