#include "user/symbols/module.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/instruction.h"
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
	shrinking_tolerate();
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

void module_close(struct module *module)
{
	if (!module)
		return;
	vec_each(function, &module->functions) {
		free(function->name);
		free(function->aliases);
	}
	vec_free(&module->functions);
	vec_free(&module->segments);
	vec_free(&module->usdt_sites);
	vec_free(&module->sequences);
	vec_free(&module->abort_handlers);
	vec_free(&module->relocated);
	table_clear(&module->imports, NULL);
	if (module->call_frames)
		dwarf_cfi_end(module->call_frames);
	dwfl_end(module->debug_frames.session);
	elf_end(module->elf);
	if (module->image)
		munmap((void *)module->image, module->size);
	close(module->fd);
	free(module->variables);
	free(module->build_id);
	free(module->path);
	free(module);
}

const struct segment *module_segment(const struct module *module, uint64_t address)
{
	const struct segment *segment = vec_floor(&module->segments, address);

	return segment && address - segment->address < segment->size ? segment : NULL;
}

struct scanner module_bytes(const struct module *module, uint64_t address)
{
	const struct segment *segment = module_segment(module, address);
	uint64_t skipped = segment ? address - segment->address : 0;

	return segment ? scanner_over(module->image + segment->offset + skipped,
				      segment->size - skipped) :
			 scanner_over(NULL, 0);
}

struct scanner module_code(const struct module *module, uint64_t address)
{
	const struct segment *segment = module_segment(module, address);

	return segment && segment->executable ? module_bytes(module, address) :
						scanner_over(NULL, 0);
}

uint64_t module_file_offset(const struct module *module, uint64_t address)
{
	return module_bytes(module, address).at - module->image;
}

const char *module_section_name(const struct module *module, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(module->elf, &names))
		return "";
	return elf_strptr(module->elf, names, header->sh_name) ?: "";
}

Elf_Scn *module_section(const struct module *module, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));)
		if (gelf_getshdr(section, header) &&
		    !strcmp(module_section_name(module, header), name))
			return section;
	return NULL;
}

bool module_is_stub_section(const struct module *module, const GElf_Shdr *header)
{
	static const char *const names[] = { ".plt", ".plt.*", ".iplt", NULL };

	return text_in_list(module_section_name(module, header), names);
}

/* With `other_than`, only at another address. */
static bool find_symbol(const struct module *module, const char *name, unsigned types,
			const uint64_t *other_than, GElf_Sym *symbol)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		GElf_Shdr header;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; data && gelf_getsym(data, i, symbol); i++) {
			int type = GELF_ST_TYPE(symbol->st_info);

			if (types >> type & 1 && symbol->st_shndx != SHN_UNDEF &&
			    (!other_than || symbol->st_value != *other_than) &&
			    !strcmp(elf_strptr(module->elf, header.sh_link, symbol->st_name) ?: "",
				    name))
				return true;
		}
	}
	return false;
}

bool module_find_symbol(const struct module *module, const char *name, GElf_Sym *symbol)
{
	return find_symbol(module, name, 1U << STT_FUNC | 1U << STT_GNU_IFUNC, NULL, symbol);
}

bool module_find_variable(const struct module *module, const char *name, GElf_Sym *symbol)
{
	return find_symbol(module, name, 1U << STT_OBJECT, NULL, symbol);
}

bool module_find_only_symbol(const struct module *module, const char *name, uint64_t *address)
{
	const unsigned types = 1U << STT_OBJECT | 1U << STT_FUNC | 1U << STT_NOTYPE;
	GElf_Sym symbol;

	if (!find_symbol(module, name, types, NULL, &symbol))
		return false;
	*address = symbol.st_value;
	return !find_symbol(module, name, types, address, &symbol);
}

bool module_imports_any(const struct module *module, const char *const *names)
{
	GElf_Shdr header;
	Elf_Scn *section = module_section(module, ".dynsym", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (symbol.st_shndx == SHN_UNDEF &&
		    text_in_list(elf_strptr(module->elf, header.sh_link, symbol.st_name) ?: "",
				 names))
			return true;
	return false;
}

bool module_is_loader(const struct module *module)
{
	GElf_Sym symbol;

	return module->size <= LARGEST_LOADER && !module_interpreter(module) &&
	       (module_find_variable(module, "_rtld_global", &symbol) ||
		(module_find_symbol(module, "__dls3", &symbol) &&
		 module_find_symbol(module, "_dlstart", &symbol)));
}

const char *module_interpreter(const struct module *module)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		struct scanner bytes = module_bytes(module, header.p_vaddr);

		if (header.p_type == PT_INTERP)
			return scan_text(&bytes);
	}
	return NULL;
}

uint32_t module_function_at(const struct module *module, uint64_t address)
{
	const struct function *functions = module->functions.items;
	size_t rank = rank_of_key(functions, module->own_count, sizeof(*functions), address);

	if (!rank || address - functions[rank - 1].address >= functions[rank - 1].size)
		return NO_FUNCTION;
	return rank - 1;
}

uint32_t module_import_at(const struct module *module, uint64_t address)
{
	/* The table holds the index plus one, so a miss comes out as NO_FUNCTION. */
	return (uintptr_t)table_get(&module->imports, address) - 1;
}
