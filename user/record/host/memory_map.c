#include "user/record/host/memory_map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/instruction.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/proc.h"

static char *next_field(char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

/* start-end permissions offset device inode path */
static void parse_line(char *line, bool wants_code, region_vec *regions)
{
	char *permissions = next_field(line), *offset = next_field(permissions);
	char *inode = next_field(next_field(offset)), *end;
	struct region region = { strtoull(line, &end, 16) };

	if (!*inode || (wants_code ? permissions[2] != 'x' : permissions[0] != 'r'))
		return;
	if (!wants_code && *inode != '0' && permissions[1] != 'w' && permissions[3] == 'p')
		return;
	region.end = strtoull(end + 1, NULL, 16);
	region.offset = strtoull(offset, NULL, 16);
	/* The kernel puts no probes into shared memory. */
	region.inode = permissions[3] == 'p' ? strtoull(inode, NULL, 10) : 0;
	region.path = text_copy(proc_trim_path(next_field(inode)));
	vec_push(regions, region);
}

static region_vec read_regions(pid_t task, bool wants_code)
{
	char *text = proc_text(task, "maps"), *rest = text;
	region_vec regions = { 0 };

	while (rest)
		parse_line(strsep(&rest, "\n"), wants_code, &regions);
	free(text);
	return regions;
}

region_vec memory_map_read(pid_t task)
{
	return read_regions(task, true);
}

region_vec memory_map_read_data(pid_t task)
{
	return read_regions(task, false);
}

address_vec memory_map_pages(pid_t task, uint64_t start, size_t count)
{
	int fd = proc_open(task, "pagemap", O_RDONLY);
	address_vec pages = { 0 };

	vec_reserve(&pages, count);
	if (fd >= 0 && !file_read_at(fd, pages.items, count * sizeof(uint64_t),
				     (off_t)(start / getpagesize() * sizeof(uint64_t))))
		pages.count = count;
	if (fd >= 0)
		close(fd);
	return pages;
}

bool memory_map_is_denied(pid_t task)
{
	char link[32], byte;

	snprintf(link, sizeof(link), "/proc/%d/exe", task);
	return readlink(link, &byte, 1) < 0 && errno == EACCES;
}

void memory_map_free(region_vec *regions)
{
	vec_each(region, regions)
		free(region->path);
	vec_free(regions);
}

bool region_find_bias(const struct region *region, const struct module *module, uint64_t *bias)
{
	vec_each(segment, &module->segments) {
		if (segment->executable && region->offset < segment->offset + segment->size &&
		    segment->offset < region->offset + (region->end - region->start)) {
			*bias = region->start - region->offset + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

static int open_regular(char *path, uint64_t inode)
{
	struct stat status;
	int fd = file_open_regular(path);

	if (fd >= 0 && inode && (fstat(fd, &status) || status.st_ino != inode)) {
		close(fd);
		fd = -1;
	}
	free(path);
	return fd;
}

/* Paths are shown from outside of a chroot, so one within it begins with the task's root. */
static const char *within_root(pid_t task, const char *path)
{
	char link[32], root[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/%d/root", task);
	length = readlink(link, root, sizeof(root));
	return length > 1 && !strncmp(path, root, length) && path[length] == '/' ? path + length :
										   path;
}

int memory_map_open(pid_t task, const struct region *region)
{
	int fd = open_regular(text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task,
					  region->start, region->end),
			      0);

	/* That takes CAP_SYS_ADMIN. The name will do if it still leads to the same file. */
	if (fd < 0)
		fd = open_regular(proc_path(task, AT_FDCWD, within_root(task, region->path)),
				  region->inode);
	if (fd < 0) /* It may have been mapped before a chroot. */
		fd = open_regular(text_copy(region->path), region->inode);
	return fd >= 0 ? fd : open_regular(text_format("/proc/%d/exe", task), region->inode);
}

bool memory_map_peek(pid_t task, uint64_t address, void *data, size_t size)
{
	return process_vm_readv(task, &(struct iovec){ data, size }, 1,
				&(struct iovec){ (void *)address, size }, 1, 0) == (ssize_t)size;
}

struct scanner memory_map_peek_page(struct page_cache *cache, uint64_t address)
{
	size_t size = sizeof(cache->bytes), at = address % size;

	if (address - at != cache->address)
		cache->address = memory_map_peek(cache->task, address - at, cache->bytes, size) ?
					 address - at :
					 0;
	return scanner_over(cache->bytes + at, cache->address ? size - at : 0);
}

/* All processes of one architecture have the same vDSO. */
uint64_t memory_map_signal_return(const region_vec *regions)
{
	const Elf64_Ehdr *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	const uint8_t *code = own ? arch_find_signal_return((const void *)own, own->e_shoff) : NULL;

	vec_each(region, regions)
		if (code && !strcmp(region->path, "[vdso]"))
			return region->start + (code - (const uint8_t *)own);
	return 0;
}
