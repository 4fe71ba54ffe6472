/* The executable parts of a live task's address space. */
#pragma once

#include <sys/types.h>

#include "user/symbols/module.h"

struct region {
	uint64_t start, end, offset;
	uint64_t inode; /* 0 if no file is behind it */
	char *path;
};

typedef VEC(struct region) region_vec;

/* That of a 32-bit program does not count. */
static inline bool region_is_vdso(const struct region *region)
{
	return !strcmp(region->path, "[vdso]") && region->start >> 32;
}

/* In address order; empty if the task is gone. */
region_vec memory_map_read(pid_t task);

/* Likewise its readable parts, other than read-only private mappings of files. */
region_vec memory_map_read_data(pid_t task);
void memory_map_free(region_vec *regions);

/* Whether uktrace lacks the right to learn which files a live task runs. */
bool memory_map_is_denied(pid_t task);

/* Works out the load bias of the module whose code a region holds. */
bool region_find_bias(const struct region *region, const struct module *module, uint64_t *bias);

/* Opens a region's file, even if it has been deleted or lies in another mount namespace. */
int memory_map_open(pid_t task, const struct region *region);

/* Reads a live task's memory: all that is asked for, or false with errno set. */
bool memory_map_peek(pid_t task, uint64_t address, void *data, size_t size);

/* Saves system calls when nearby words are read. To be zeroed, but for `task`. */
struct page_cache {
	pid_t task;
	uint64_t address; /* of `bytes`, or 0 */
	uint8_t bytes[4096];
};

/* The bytes from an address to the end of its page; none if they cannot be read. */
struct scanner memory_map_peek_page(struct page_cache *cache, uint64_t address);

/* In /proc/PID/pagemap. */
#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61)

/* The entries of that file for some pages; none if it cannot be read. */
address_vec memory_map_pages(pid_t task, uint64_t start, size_t count);

/* The address of the code in the vDSO that signal handlers return to; 0 if it has none. */
uint64_t memory_map_signal_return(const region_vec *regions);
