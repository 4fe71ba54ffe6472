#include "user/record/injection/image.h"

#include <elf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "arch/traits.h"
#include "user/base/error.h"
#include "user/base/file.h"

#define MAGIC "uktrace ledger 1"
#define LEDGER_ROOM roundup(sizeof(struct ledger), LARGEST_PAGE)

__asm__(".pushsection .rodata\n.balign 16\n.global injected_file, injected_file_end\n"
	"injected_file:\n.incbin \"injected.so\"\ninjected_file_end:\n.popsection\n");

extern const uint8_t injected_file[], injected_file_end[];

static const Elf64_Ehdr *header(void)
{
	return (const void *)injected_file;
}

#define each_header(type, item, offset, count)                                    \
	for (const type *item = (const void *)(injected_file + header()->offset); \
	     item < (const type *)(injected_file + header()->offset) + header()->count; item++)
#define each_segment(segment) each_header(Elf64_Phdr, segment, e_phoff, e_phnum)
#define each_section(section) each_header(Elf64_Shdr, section, e_shoff, e_shnum)

static uint64_t own_checksum(void)
{
	return crc32(0, injected_file, injected_file_end - injected_file);
}

bool image_is_own(const struct image *image)
{
	return image->ledger.checksum == own_checksum();
}

uint64_t image_bias(const struct image *image)
{
	return image->address + LEDGER_ROOM;
}

bool image_find(int memory, const region_vec *regions, size_t *next, struct image *image)
{
	struct ledger *ledger = &image->ledger;

	while (*next < regions->count) {
		const struct region *region = &regions->items[(*next)++];

		image->address = region->start;
		if (!region->inode && !*region->path &&
		    !file_read_at(memory, ledger->magic, sizeof(ledger->magic),
				  (off_t)region->start) &&
		    !memcmp(ledger->magic, MAGIC, sizeof(ledger->magic)) &&
		    !file_read_at(memory, ledger, sizeof(*ledger), (off_t)region->start))
			return true;
	}
	image->address = 0;
	return false;
}

int image_save_part(int memory, const struct image *image, const void *part, size_t size)
{
	uint64_t address = image->address + ((const char *)part - (const char *)&image->ledger);

	return pwrite(memory, part, size, (off_t)address) == (ssize_t)size ? 0 : -ESRCH;
}

/* The writable segment is the last that is loaded. */
static Elf64_Phdr data_segment(void)
{
	Elf64_Phdr data = { 0 };

	each_segment(segment)
		data = segment->p_type == PT_LOAD ? *segment : data;
	return data;
}

static size_t size_in_file(void)
{
	return data_segment().p_vaddr + data_segment().p_filesz;
}

/* Returns size_in_file() bytes, to be freed. All relocations are relative. */
static uint8_t *lay_out(uint64_t bias)
{
	uint8_t *bytes = allocate_zeroed(1, size_in_file());

	each_segment(segment)
		if (segment->p_type == PT_LOAD)
			memcpy(bytes + segment->p_vaddr, injected_file + segment->p_offset,
			       segment->p_filesz);
	each_section(section) {
		const Elf64_Rela *relocations = (const void *)(injected_file + section->sh_offset);

		for (size_t i = 0;
		     section->sh_type == SHT_RELA && i < section->sh_size / sizeof(*relocations);
		     i++)
			memcpy(bytes + relocations[i].r_offset,
			       &(uint64_t){ bias + relocations[i].r_addend }, sizeof(uint64_t));
	}
	return bytes;
}

static uint64_t size_in_memory(void)
{
	return roundup(data_segment().p_vaddr + data_segment().p_memsz, LARGEST_PAGE);
}

static long protect(struct loan *loan, uint64_t start, uint64_t end, int protection)
{
	return loan_system_call(loan, SYS_mprotect,
				(uint64_t[6]){ start, end - start, protection });
}

/*
 * Nothing is ever both writable and executable. A gap in front keeps the kernel from joining the
 * ledger's mapping to another, and the magic comes last, so a half-made image is never found.
 */
int image_load(struct loan *loan, struct image *image)
{
	uint64_t size = LARGEST_PAGE + LEDGER_ROOM + size_in_memory(), bias, data;
	long room = loan_system_call(
		loan, SYS_mmap,
		(uint64_t[6]){ 0, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1 });
	struct ledger *ledger = &image->ledger;
	uint8_t *bytes;
	long status = MIN(room, 0);

	image->address = (room + LARGEST_PAGE) & -LARGEST_PAGE;
	bias = image_bias(image);
	bytes = lay_out(bias);
	data = (bias + data_segment().p_vaddr) & -(uint64_t)getpagesize();
	*ledger = (struct ledger){ .checksum = own_checksum(), bias + header()->e_entry, data };
	status = status ?: loan_system_call(loan, SYS_munlock, (uint64_t[6]){ room, size });
	status = status ?: protect(loan, room, image->address, PROT_NONE);
	status = status ?: protect(loan, data, room + size, PROT_READ | PROT_WRITE);
	if (!status &&
	    pwrite(loan->memory, bytes, size_in_file(), (off_t)bias) < (long)size_in_file())
		status = -EIO;
	status = status ?:
			  image_save_part(loan->memory, image, ledger,
					  offsetof(struct ledger, areas));
	memcpy(ledger->magic, MAGIC, sizeof(ledger->magic));
	status = status ?: image_save(loan->memory, image, ledger->magic);
	free(bytes);
	if (!status)
		return 0;
	image->address = 0;
	return fail((int)-status, "the runtime cannot be mapped into it: %s",
		    strerror((int)-status));
}

uint64_t image_prepare_join(int memory, struct image *image, struct join_request request)
{
	request.page_size = getpagesize();
	request.signal_frame_size = getauxval(AT_MINSIGSTKSZ);
	request.capabilities[0] = getauxval(AT_HWCAP);
	request.capabilities[1] = getauxval(AT_HWCAP2);
	image->ledger.request = request;
	return image_save(memory, image, image->ledger.request) ?
		       0 :
		       image->address + offsetof(struct ledger, request);
}

long image_call(struct loan *loan, const struct image *image, enum injected_call call,
		uint64_t first, uint64_t second, uint64_t third)
{
	return loan_call(loan, image->ledger.entry, (uint64_t[]){ call, first, second, third });
}

void image_list_entries(const struct image *image, __u64 entries[RUNTIME_ENTRIES])
{
	const Elf64_Shdr *sections = (const void *)(injected_file + header()->e_shoff);
	const char *names = (const char *)injected_file + sections[header()->e_shstrndx].sh_offset;
	uint8_t *bytes = lay_out(image_bias(image));

	each_section(section)
		if (!strcmp(names + section->sh_name, ENTRIES_SECTION))
			memcpy(entries, bytes + section->sh_addr,
			       RUNTIME_ENTRIES * sizeof(*entries));
	free(bytes);
}

int image_open_file(void)
{
	int fd = memfd_create(RUNTIME_FILE, MFD_CLOEXEC);

	if (fd < 0 || !file_write(fd, injected_file, injected_file_end - injected_file))
		return fd;
	close(fd);
	return -1;
}
