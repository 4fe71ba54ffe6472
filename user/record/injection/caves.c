#include "user/record/injection/caves.h"

#include <elf.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "user/base/file.h"

static bool ends_in(const Elf64_Phdr *segment, const struct region *region, uint64_t place)
{
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
	       segment->p_offset + segment->p_memsz > region->offset &&
	       segment->p_offset + segment->p_memsz <= place &&
	       segment->p_offset + segment->p_memsz > place - getpagesize();
}

/* The original comes from the file, since a uktrace that was killed may have left its stub. */
static void look_behind_code(int fd, const struct region *region, cave_vec *caves)
{
	uint64_t place = region->offset + (region->end - region->start) - STUB_BYTES;
	struct cave cave = { region->end - STUB_BYTES };
	Elf64_Phdr segment;
	Elf64_Ehdr header;

	if (file_read_at(fd, &header, sizeof(header), 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return;
	for (size_t i = 0; i < header.e_phnum; i++)
		if (!file_read_at(fd, &segment, sizeof(segment),
				  (off_t)(header.e_phoff + i * sizeof(segment))) &&
		    ends_in(&segment, region, place) &&
		    pread(fd, cave.original, STUB_BYTES, (off_t)place) >= 0)
			vec_push(caves, cave);
}

/* All processes of one architecture have the same vDSO, which ends with its section headers. */
static void look_behind_vdso(const struct region *region, cave_vec *caves)
{
	const Elf64_Ehdr *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	uint64_t place = region->end - region->start - STUB_BYTES;
	struct cave cave = { region->start + place };

	if (!own || own->e_shoff + (uint64_t)own->e_shnum * own->e_shentsize > place)
		return;
	memcpy(cave.original, (const char *)own + place, STUB_BYTES);
	vec_push(caves, cave);
}

cave_vec caves_find(pid_t process, const region_vec *regions)
{
	cave_vec caves = { 0 };

	vec_each(region, regions) {
		int fd = region->inode ? memory_map_open(process, region) : -1;

		if (fd < 0)
			continue;
		look_behind_code(fd, region, &caves);
		close(fd);
	}
	vec_each(region, regions)
		if (region_is_vdso(region))
			look_behind_vdso(region, &caves);
	return caves;
}
