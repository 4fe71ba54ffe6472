#include "user/symbols/relocations.h"

#include "user/base/text.h"

#define STUB_ALIGNMENT 8

enum relocation_kind {
	RELOCATION_OTHER,
	RELOCATION_IMPORT, /* fills a slot with a symbol's address */
	RELOCATION_RESOLVED, /* fills a slot with what the function at the addend returns */
	RELOCATION_POINTER, /* stores the addend, plus a symbol's address if it has one */
};

struct relocation {
	enum relocation_kind kind;
	uint64_t place, addend;
	GElf_Sym symbol;
	const char *name;
};

typedef VEC(struct relocation) relocation_vec;

static enum relocation_kind kind_of(uint32_t type)
{
	if (type == RELOCATION_TYPE(JUMP_SLOT) || type == RELOCATION_TYPE(GLOB_DAT))
		return RELOCATION_IMPORT;
	if (type == RELOCATION_TYPE(IRELATIVE))
		return RELOCATION_RESOLVED;
	return type == RELOCATION_TYPE(RELATIVE) || type == ABSOLUTE_RELOCATION ?
		       RELOCATION_POINTER :
		       RELOCATION_OTHER;
}

static void list_section(const struct module *module, Elf_Scn *section, const GElf_Shdr *header,
			 relocation_vec *list)
{
	Elf_Scn *symbol_section = elf_getscn(module->elf, header->sh_link);
	Elf_Data *symbols = symbol_section ? elf_getdata(symbol_section, NULL) : NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr symbol_header = { 0 };
	GElf_Rela entry;

	gelf_getshdr(symbol_section, &symbol_header);
	for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
		struct relocation relocation = { kind_of(GELF_R_TYPE(entry.r_info)), entry.r_offset,
						 entry.r_addend };
		int symbol = (int)GELF_R_SYM(entry.r_info);

		if (symbol && symbols && gelf_getsym(symbols, symbol, &relocation.symbol))
			relocation.name = elf_strptr(module->elf, symbol_header.sh_link,
						     relocation.symbol.st_name);
		if (relocation.kind != RELOCATION_OTHER)
			vec_push(list, relocation);
	}
}

static bool is_applied_by_loader(const struct section *section)
{
	return section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC;
}

static relocation_vec list_relocations(const struct module *module)
{
	relocation_vec list = { 0 };

	elf_each_section(section, module->elf)
		if (is_applied_by_loader(&section))
			list_section(module, section.handle, &section.header, &list);
	return list;
}

void relocations_each_pointer(const struct module *module,
			      void (*visit)(void *context, uint64_t place, uint64_t value),
			      void *context)
{
	relocation_vec list = list_relocations(module);

	vec_each(relocation, &list)
		visit(context, relocation->place, relocation->symbol.st_value + relocation->addend);
	vec_free(&list);
}

/* The list stays empty if some of the places are packed, or their sections are not described. */
void relocations_find_in_code(struct module *module)
{
	GElf_Shdr header;
	GElf_Rela entry;

	if (!module->relocates_code || module_section(module, ".relr.dyn", &header))
		return;
	elf_each_section(section, module->elf) {
		Elf_Data *data =
			is_applied_by_loader(&section) ? elf_getdata(section.handle, NULL) : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
			if (module_code(module, entry.r_offset).at)
				vec_push(&module->relocated, entry.r_offset);
	}
	vec_sort_by_key(&module->relocated);
}

bool relocations_change_code(const struct module *module, uint64_t address, uint64_t size)
{
	const uint64_t *place;

	if (!module->relocated.count)
		return module->relocates_code && size > sizeof(uint32_t);
	place = vec_floor(&module->relocated, address + size - 1);
	return place && *place >= address;
}

static void add_import(struct module *module, const char *name, uint64_t slot, uint32_t flags)
{
	vec_push(&module->functions, { .address = slot,
				       .name = text_copy(name),
				       .slot = slot,
				       .flags = FUNCTION_IMPORT | flags,
				       .described_after = NO_FUNCTION });
	table_put(&module->imports, slot, (void *)module->functions.count);
}

static void find_stubs(struct module *module, const GElf_Shdr *header)
{
	for (uint64_t at = 0; at < header->sh_size; at += STUB_ALIGNMENT) {
		uint64_t address = header->sh_addr + at;
		struct scanner code = module_code(module, address);
		struct function *import;
		uint32_t index;

		if (!scan_left(&code))
			return;
		index = module_import_at(module,
					 arch_stub_slot(code.at, scan_left(&code), address));
		if (index == NO_FUNCTION)
			continue;
		import = &module->functions.items[index];
		if (import->address == import->slot) {
			import->address = address;
			import->size = header->sh_entsize ?: 2 * STUB_ALIGNMENT;
		}
		table_put(&module->imports, address, (void *)(index + 1UL));
	}
}

void relocations_load_imports(struct module *module, const struct table *resolvers)
{
	relocation_vec list = list_relocations(module);

	vec_each(relocation, &list) {
		int type = GELF_ST_TYPE(relocation->symbol.st_info);

		if (relocation->kind == RELOCATION_IMPORT && relocation->name &&
		    type != STT_OBJECT && type != STT_TLS)
			add_import(module, relocation->name, relocation->place,
				   relocation->symbol.st_shndx == SHN_UNDEF &&
						   relocation->symbol.st_value ?
					   FUNCTION_POINTED_AT :
					   0);
		else if (relocation->kind == RELOCATION_RESOLVED &&
			 table_get(resolvers, relocation->addend))
			add_import(module, table_get(resolvers, relocation->addend),
				   relocation->place, FUNCTION_RESOLVED);
	}
	vec_free(&list);
	elf_each_section(section, module->elf)
		if (section_holds_stubs(&section))
			find_stubs(module, &section.header);
}

static void scan_section(const struct module *module, const GElf_Shdr *header, struct range text,
			 slot_vec *pointers)
{

	struct scanner bytes = module_bytes(module, header->sh_addr);
	size_t size = header->sh_size < scan_left(&bytes) ? header->sh_size : scan_left(&bytes);

	for (size_t at = 0; at + sizeof(uint64_t) <= size; at++) {
		uint64_t value;

		memcpy(&value, bytes.at + at, sizeof(value));
		if (value - text.start <= text.end - text.start &&
		    ((header->sh_addr + at) % sizeof(value) == 0 ||
		     module_function_starting_at(module, value) != NO_FUNCTION))
			vec_push(pointers, { header->sh_addr + at, value });
	}
}

static bool may_hold_unmarked_pointers(const struct module *module, const struct section *section)
{
	const GElf_Shdr *header = &section->header;
	GElf_Shdr packed;

	if (!(header->sh_flags & SHF_ALLOC) || header->sh_flags & SHF_EXECINSTR ||
	    header->sh_type == SHT_NOBITS)
		return false;
	/* Packed relocations leave each address in its place, so those need no decoding. */
	if (header->sh_flags & SHF_WRITE)
		return module->fixed_address || module_section(module, ".relr.dyn", &packed);
	return module->fixed_address && header->sh_type == SHT_PROGBITS &&
	       !text_starts_with(section->name, ".eh_frame");
}

void relocations_code_pointers(const struct module *module, struct range text, slot_vec *pointers)
{
	relocation_vec list = list_relocations(module);

	vec_each(relocation, &list)
		if (relocation->symbol.st_value + relocation->addend - text.start <=
		    text.end - text.start)
			vec_push(pointers, { relocation->place,
					     relocation->symbol.st_value + relocation->addend });
	vec_free(&list);
	/* Assembly may export a label in the middle of a function, without giving it a type. */
	module_each_symbol(symbol, module, SHT_DYNSYM)
		if (symbol.entry.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.entry.st_info) == STT_NOTYPE)
			vec_push(pointers, { 0, symbol.entry.st_value });
	elf_each_section(section, module->elf)
		if (module->own_count && may_hold_unmarked_pointers(module, &section))
			scan_section(module, &section.header, text, pointers);
}
