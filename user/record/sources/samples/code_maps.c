#include "user/record/sources/samples/code_maps.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/text.h"
#include "user/symbols/module_open.h"

typedef VEC(struct code_piece) piece_vec;

struct code_map {
	piece_vec pieces; /* in address order */
	area_vec areas;
	size_t tasks;
};

struct module *code_maps_open_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	struct module *module;

	if (fd < 0)
		return NULL;
	file_write(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	return module_open(fd, "[vdso]", &module) ? NULL : module;
}

/* The process may be gone, or have something else there by now. */
static int open_file(pid_t task, const struct region *region)
{
	int fd = memory_map_open(task, region);
	struct stat file;

	if (fd >= 0 && !fstat(fd, &file) && file.st_ino == region->inode)
		return fd;
	if (stat(region->path, &file) || !S_ISREG(file.st_mode) || file.st_ino != region->inode)
		return fd; /* a layered file system may have two numbers for one file */
	if (fd >= 0)
		close(fd);
	return open(region->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static struct code_file *file_of(struct code_maps *maps, pid_t task, const struct region *region)
{
	struct code_file *file;
	int fd;

	vec_each(known, &maps->files)
		if ((*known)->inode == region->inode && !strcmp((*known)->path, region->path))
			return *known;
	file = duplicate(&(struct code_file){ text_copy(region->path), region->inode },
			 sizeof(*file));
	vec_push(&maps->files, file);
	fd = region->inode ? open_file(task, region) : -1;
	if (fd >= 0)
		module_open(fd, region->path, &file->module);
	else if (region_is_vdso(region))
		file->module = code_maps_open_vdso();
	return file;
}

static struct code_map *map_of(struct code_maps *maps, pid_t process)
{
	struct code_map *map = table_get(&maps->processes, process);

	if (!map) {
		map = duplicate(&(struct code_map){ .tasks = 1 }, sizeof(*map));
		table_put(&maps->processes, process, map);
	}
	return map;
}

void code_maps_add(struct code_maps *maps, pid_t process, pid_t task, const struct region *region)
{
	struct code_piece piece = { region->start, region->end, region->start - region->offset,
				    file_of(maps, task, region) };
	struct code_map *map = map_of(maps, process);
	piece_vec pieces = { 0 };

	if (piece.file->module)
		region_find_bias(region, piece.file->module, &piece.bias);
	vec_each(old, &map->pieces)
		if (old->start < piece.start)
			vec_push(&pieces,
				 { old->start, MIN(old->end, piece.start), old->bias, old->file });
	vec_push(&pieces, piece);
	vec_each(old, &map->pieces)
		if (old->end > piece.end)
			vec_push(&pieces,
				 { MAX(old->start, piece.end), old->end, old->bias, old->file });
	vec_free(&map->pieces);
	map->pieces = pieces;
}

void code_maps_scan(struct code_maps *maps, pid_t process, pid_t task)
{
	struct code_map *map = table_get(&maps->processes, process);
	region_vec regions = map && task != process ? (region_vec){ 0 } : memory_map_read(task);

	if (map)
		map->tasks++;
	vec_each(region, &regions)
		code_maps_add(maps, process, task, region);
	memory_map_free(&regions);
}

void code_maps_fork(struct code_maps *maps, pid_t process, pid_t parent)
{
	struct code_map *original = map_of(maps, parent), *map = map_of(maps, process);

	if (map == original) {
		map->tasks++;
		return;
	}
	map->tasks = 1;
	map->pieces.count = map->areas.count = 0;
	vec_append(&map->pieces, original->pieces.items, original->pieces.count);
	vec_append(&map->areas, original->areas.items, original->areas.count);
}

void code_maps_exec(struct code_maps *maps, pid_t process)
{
	struct code_map *map = map_of(maps, process);

	map->pieces.count = map->areas.count = 0;
}

void code_maps_set_areas(struct code_maps *maps, pid_t process, const struct area *areas,
			 size_t count)
{
	struct code_map *map = table_get(&maps->processes, process);

	if (!map)
		return;
	map->areas.count = 0;
	vec_append(&map->areas, areas, count);
}

bool code_maps_leave_trampoline(const struct code_maps *maps, pid_t process, uint64_t *address,
				uint64_t *sp)
{
	const struct code_map *map = table_get(&maps->processes, process);

	return map && areas_leave_trampoline(&map->areas, address, sp);
}

static void free_map(void *map)
{
	vec_free(&((struct code_map *)map)->pieces);
	vec_free(&((struct code_map *)map)->areas);
	free(map);
}

void code_maps_exit(struct code_maps *maps, pid_t process)
{
	struct code_map *map = table_get(&maps->processes, process);

	if (map && !--map->tasks)
		free_map(table_remove(&maps->processes, process));
}

const struct code_piece *code_maps_find(const struct code_maps *maps, pid_t process,
					uint64_t address)
{
	const struct code_map *map = table_get(&maps->processes, process);
	const struct code_piece *piece = map ? vec_floor(&map->pieces, address) : NULL;

	return piece && address < piece->end ? piece : NULL;
}

void code_maps_free(struct code_maps *maps)
{
	table_clear(&maps->processes, free_map);
	vec_each(file, &maps->files) {
		module_close((*file)->module);
		free((*file)->path);
		free(*file);
	}
	vec_free(&maps->files);
}
