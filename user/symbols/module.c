#include "user/symbols/module.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/text.h"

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
	table_clear(&module->frame_rules, free);
	if (module->call_frames)
		dwarf_cfi_end(module->call_frames);
	dwfl_end(module->debug_frames.session);
	elf_end(module->elf);
	if (module->image)
		munmap((void *)module->image, module->size);
	close(module->fd);
	vec_each(variable, &module->variables)
		free(variable->name);
	vec_free(&module->variables);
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

bool elf_next_section(Elf *elf, struct section *section)
{
	size_t names;

	do
		section->handle = elf_nextscn(elf, section->handle);
	while (section->handle && !gelf_getshdr(section->handle, &section->header));
	section->name = elf_getshdrstrndx(elf, &names)			? "" :
			elf_strptr(elf, names, section->header.sh_name) ?:
									  "";
	return section->handle;
}

Elf_Scn *module_section(const struct module *module, const char *name, GElf_Shdr *header)
{
	elf_each_section(section, module->elf) {
		*header = section.header;
		if (!strcmp(section.name, name))
			return section.handle;
	}
	return NULL;
}

Elf_Data *module_section_data(const struct module *module, const char *name, GElf_Shdr *header)
{
	return elf_getdata(module_section(module, name, header), NULL);
}

bool section_holds_stubs(const struct section *section)
{
	return text_is_any(section->name, ".plt", ".plt.*", ".iplt");
}

bool module_next_symbol(const struct module *module, struct symbol_cursor *cursor)
{
	while (!cursor->data || !gelf_getsym(cursor->data, cursor->next++, &cursor->entry)) {
		if (!elf_next_section(module->elf, &cursor->table))
			return false;
		cursor->next = 0;
		cursor->data = cursor->table.header.sh_type == SHT_DYNSYM ||
					       cursor->table.header.sh_type == cursor->type ?
				       elf_getdata(cursor->table.handle, NULL) :
				       NULL;
	}
	return true;
}

const char *module_symbol_name(const struct module *module, const struct symbol_cursor *cursor)
{
	return elf_strptr(module->elf, cursor->table.header.sh_link, cursor->entry.st_name) ?: "";
}

/* With `other_than`, only at another address. */
static bool find_symbol(const struct module *module, const char *name, unsigned types,
			const uint64_t *other_than, GElf_Sym *found)
{
	module_each_symbol(symbol, module, SHT_SYMTAB) {
		*found = symbol.entry;
		if (types >> GELF_ST_TYPE(found->st_info) & 1 && found->st_shndx != SHN_UNDEF &&
		    (!other_than || found->st_value != *other_than) &&
		    !strcmp(module_symbol_name(module, &symbol), name))
			return true;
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
	module_each_symbol(symbol, module, SHT_DYNSYM)
		if (symbol.entry.st_shndx == SHN_UNDEF &&
		    text_in_list(module_symbol_name(module, &symbol), names))
			return true;
	return false;
}

static uint32_t find_property(struct scanner note, uint32_t type)
{
	scan_part(&note, sizeof(Elf64_Nhdr) + sizeof("GNU"));
	while (scan_left(&note)) {
		uint64_t kind = scan_fixed(&note, 4), size = scan_fixed(&note, 4);
		struct scanner data = scan_part(&note, (size + 7) & -8);

		if (note.overrun)
			break;
		if (kind == type)
			return scan_fixed(&data, 4);
	}
	return 0;
}

uint32_t module_gnu_property(const struct module *module, uint32_t type)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		struct scanner bytes = module_bytes(module, header.p_vaddr);

		if (header.p_type == PT_GNU_PROPERTY)
			return find_property(scan_part(&bytes, header.p_filesz), type);
	}
	return 0;
}

bool module_is_loader(const struct module *module)
{
	GElf_Sym symbol;

	return module->size <= LARGEST_LOADER && !module_interpreter(module) &&
	       (module_find_variable(module, "_rtld_global", &symbol) ||
		(module_find_symbol(module, "__dls3", &symbol) &&
		 module_find_symbol(module, "_dlstart", &symbol)));
}

bool module_uses_glibc_loader(const struct module *module)
{
	const char *loader = module_interpreter(module);

	return loader && text_starts_with(text_file_name(loader), "ld-linux");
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
	size_t rank = module_function_rank(module, address);

	if (!rank || address - functions[rank - 1].address >= functions[rank - 1].size)
		return NO_FUNCTION;
	return rank - 1;
}

uint32_t module_function_starting_at(const struct module *module, uint64_t address)
{
	uint32_t function = module_function_at(module, address);

	if (function != NO_FUNCTION && module->functions.items[function].address != address)
		return NO_FUNCTION;
	return function;
}

uint32_t module_import_at(const struct module *module, uint64_t address)
{
	/* The table holds the index plus one, so a miss comes out as NO_FUNCTION. */
	return (uintptr_t)table_get(&module->imports, address) - 1;
}

struct instruction module_decode(const struct module *module, uint64_t address)
{
	struct instruction insn = { address, .length = 1, .probe = PROBE_REFUSED };
	struct scanner code = module_code(module, address);

	if (scan_left(&code))
		arch_decode(code.at, scan_left(&code), address, &insn);
	return insn;
}
