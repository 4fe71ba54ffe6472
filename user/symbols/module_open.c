#include "user/symbols/module_open.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/symbols/relocations.h"
#include "user/symbols/rseq.h"
#include "user/symbols/truncation.h"
#include "user/symbols/usdt.h"

static int refuse_other_format(const struct module *module)
{
	char start[2] = { 0 };

	if (pread(module->fd, start, sizeof(start), 0) > 0 && !memcmp(start, "#!", 2))
		return fail(
			ENOEXEC,
			"%s is a script, not an ELF program; trace its interpreter, as in 'uktrace sh %s'",
			module->path, module->path);
	return fail(ENOEXEC, "%s is not an ELF program; give the path of a compiled executable",
		    module->path);
}

/* Shared, because the kernel visits every private mapping of a file for each probe in it. */
static void map_file(struct module *module)
{
	struct stat status;
	void *image;

	if (fstat(module->fd, &status))
		return;
	truncation_tolerate();
	image = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, module->fd, 0);
	if (image == MAP_FAILED)
		return;
	module->image = image;
	module->size = status.st_size;
}

static int read_header(struct module *module)
{
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	map_file(module);
	module->elf = module->image ? elf_begin(module->fd, ELF_C_READ, NULL) : NULL;
	if (!module->elf || elf_kind(module->elf) != ELF_K_ELF ||
	    !gelf_getehdr(module->elf, &header))
		return refuse_other_format(module);
	if (header.e_machine != arch_elf_machine || header.e_ident[EI_CLASS] != ELFCLASS64)
		return fail(
			ENOEXEC,
			"%s is built for another architecture (%s, %d-bit); this uktrace traces 64-bit %s programs",
			module->path, dwelf_elf_e_machine_string(header.e_machine) ?: "unknown",
			header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32, arch_name);
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return fail(ENOEXEC,
			    "%s is an ELF file but not a program; link it into an executable",
			    module->path);
	module->entry_point = header.e_entry;
	module->fixed_address = header.e_type == ET_EXEC;
	return 0;
}

static bool has_text_relocations(const struct module *module, const GElf_Phdr *header)
{
	Elf_Data *data = elf_getdata_rawchunk(module->elf, (int64_t)header->p_offset,
					      header->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_TEXTREL ||
		    (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
			return true;
	return false;
}

static int read_segments(struct module *module)
{
	GElf_Phdr header;

	for (int i = 0; module->image && gelf_getphdr(module->elf, i, &header); i++) {
		if (header.p_type == PT_DYNAMIC)
			module->relocates_code = has_text_relocations(module, &header);
		if (header.p_type != PT_LOAD)
			continue;
		if (header.p_offset > module->size ||
		    header.p_filesz > module->size - header.p_offset) {
			module->segments.count = 0;
			break;
		}
		if (header.p_vaddr + header.p_memsz > module->end)
			module->end = header.p_vaddr + header.p_memsz;
		vec_push(&module->segments, { header.p_vaddr, header.p_offset, header.p_filesz,
					      header.p_flags & PF_X, header.p_flags & PF_W });
	}
	if (!module->segments.count)
		return fail(ENOEXEC,
			    "%s is a damaged or truncated ELF file; build or copy it again",
			    module->path);
	vec_sort_by_key(&module->segments);
	return 0;
}

static char *read_build_id(Elf *elf)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
	char text[2 * 64 + 1] = "";

	for (ssize_t i = 0; i < size && i < 64; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
	return text_copy(text);
}

int module_open(int fd, const char *path, struct module **result)
{
	struct module *module = allocate(struct module);
	int status;

	module->fd = fd;
	module->path = text_copy(path);
	module->name = text_file_name(module->path);
	status = read_header(module) ?: read_segments(module);
	if (status) {
		module_close(module);
		return status;
	}
	module->build_id = read_build_id(module->elf);
	usdt_read_sites(module);
	rseq_find(module);
	relocations_find_in_code(module);
	*result = module;
	return 0;
}
