/*
 * An ELF executable or library: its code, its functions and the library functions that it calls.
 * Addresses are the file's own, before any load bias. The file is treated as untrusted.
 */
#pragma once

#include <gelf.h>

#include "arch/instruction.h"
#include "user/base/bytes.h"
#include "user/base/table.h"

#define NO_FUNCTION UINT32_MAX

enum function_flag {
	FUNCTION_IMPORT = 1 << 0, /* a function elsewhere, called through a slot */
	FUNCTION_RESOLVED = 1 << 1, /* an import that is one of the module's own IFUNCs */
	FUNCTION_EXPORTED = 1 << 2,
	FUNCTION_UNNAMED = 1 << 3, /* known only from call-frame information */
	FUNCTION_COLD = 1 << 4, /* named as a fragment of another function */
	FUNCTION_POINTED_AT = 1 << 5, /* an import whose canonical address is its PLT stub */
};

struct function {
	uint64_t address; /* for an import, that of its stub, or else of its slot */
	char *name;
	char *aliases; /* the other symbols at its address, with a space between them; or NULL */
	union {
		uint64_t exception_table; /* 0 if there is none */
		uint64_t slot; /* of an import */
	};
	uint32_t size;
	uint32_t flags;
	uint32_t described_after; /* the function before it in .eh_frame, or NO_FUNCTION */
};

struct segment {
	uint64_t address, offset, size;
	bool executable, writable;
};

struct variable {
	uint64_t address, size;
	char *name;
};

struct module {
	char *path;
	const char *name;
	char *build_id; /* in hexadecimal; empty if there is none */
	int fd;
	Elf *elf;
	const uint8_t *image;
	size_t size;
	uint64_t entry_point;
	uint64_t end; /* of its memory */
	bool fixed_address;
	bool has_shadow_stack, refuses_call_probes; /* of its processes; see shadow_stack.h */
	bool relocates_code;
	address_vec relocated; /* in its code, if it does; see relocations.h */
	VEC(struct segment) segments;
	VEC(struct usdt_site) usdt_sites; /* see usdt.h */
	VEC(struct sequence) sequences; /* see rseq.h; both are in order */
	address_vec abort_handlers;

	/* Filled by functions.c: the module's own in address order, then imports. */
	VEC(struct function) functions;
	uint32_t own_count;
	bool functions_loaded, has_debug_names; /* the latter if any debug file was sought */
	struct table imports; /* by the addresses of their stubs and slots */
	struct Dwarf_CFI_s *call_frames;
	struct table frame_rules; /* a cache for frame_rules.c, by address */
	struct {
		bool is_sought;
		struct Dwfl *session;
		struct Dwarf_CFI_s *rules;
	} debug_frames;

	VEC(struct variable) variables; /* for data_symbols_name() */
};

void module_close(struct module *module);

/* The bytes from an address to the end of its segment; none if the file has none there. */
struct scanner module_bytes(const struct module *module, uint64_t address);
struct scanner module_code(const struct module *module, uint64_t address);

/* The instruction at an address, as it is in the file; INSN_INVALID outside the code. */
struct instruction module_decode(const struct module *module, uint64_t address);

/* Whether the instruction's `target` may be an address in the module. */
static inline bool module_takes_address(const struct module *module, const struct instruction *insn)
{
	return insn->flags & INSN_NAMES_ADDRESS ||
	       (insn->flags & INSN_NAMES_NUMBER && module->fixed_address);
}

const struct segment *module_segment(const struct module *module, uint64_t address);
uint64_t module_file_offset(const struct module *module, uint64_t address);

/* These find a section by name and fill in its header, or return NULL. */
Elf_Scn *module_section(const struct module *module, const char *name, GElf_Shdr *header);
Elf_Data *module_section_data(const struct module *module, const char *name, GElf_Shdr *header);

struct section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
};

#define elf_each_section(each, elf) \
	for (struct section each = { 0 }; elf_next_section(elf, &(each));)
bool elf_next_section(Elf *elf, struct section *section);

/* Whether it is a PLT. */
bool section_holds_stubs(const struct section *section);

struct symbol_cursor {
	uint32_t type;
	GElf_Sym entry;
	struct section table;
	Elf_Data *data;
	int next;
};

/* Visits the dynamic symbols; if `type` is SHT_SYMTAB and not SHT_DYNSYM, all others too. */
#define module_each_symbol(each, module, type) \
	for (struct symbol_cursor each = { type }; module_next_symbol(module, &(each));)
bool module_next_symbol(const struct module *module, struct symbol_cursor *cursor);
const char *module_symbol_name(const struct module *module, const struct symbol_cursor *cursor);

/* These find a function or a variable that the file's own symbol tables define. */
bool module_find_symbol(const struct module *module, const char *name, GElf_Sym *symbol);
bool module_find_variable(const struct module *module, const char *name, GElf_Sym *symbol);

/* The address of a symbol of any type; false also if several addresses have that name. */
bool module_find_only_symbol(const struct module *module, const char *name, uint64_t *address);

/* Whether the module needs any symbol of a NULL-terminated list from another. */
bool module_imports_any(const struct module *module, const char *const *names);

/* The bits of a GNU property, which tells the loader what the code is ready for; or 0. */
uint32_t module_gnu_property(const struct module *module, uint32_t type);

/* Whether it asks for the GNU C library's dynamic loader. */
bool module_uses_glibc_loader(const struct module *module);

/* The path of the dynamic loader that it asks for, or NULL. */
const char *module_interpreter(const struct module *module);

/* Whether it is glibc's or musl's dynamic loader, under whatever name. None is larger than this. */
#define LARGEST_LOADER (4 << 20)
bool module_is_loader(const struct module *module);

/* How many of the module's own functions start at or before an address. */
static inline uint32_t module_function_rank(const struct module *module, uint64_t address)
{
	return rank_of_key(module->functions.items, module->own_count, sizeof(struct function),
			   address);
}

/* The module's own function that contains an address, or NO_FUNCTION. */
uint32_t module_function_at(const struct module *module, uint64_t address);

/* The same, but only if the function starts there. */
uint32_t module_function_starting_at(const struct module *module, uint64_t address);

/* The import whose stub or slot is at an address, or NO_FUNCTION. */
uint32_t module_import_at(const struct module *module, uint64_t address);
