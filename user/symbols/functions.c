#include "user/symbols/functions.h"

#include <fcntl.h>
#include <inttypes.h>

#include "arch/traits.h"
#include "user/base/text.h"
#include "user/symbols/call_frames.h"
#include "user/symbols/relocations.h"
#include "user/symbols/separate_files.h"

struct symbol {
	uint64_t address, size;
	const char *name;
	uint64_t rank; /* among the names of one address, the lowest is the public one */
	bool resolver, exported;
};

typedef VEC(struct symbol) symbol_vec;

static bool names_fragment(const char *name)
{
	const char *suffix = strrchr(name, '.');
	/* A linker moves an instruction to these, to avoid an erratum of the Cortex-A53. */
	static const char *const veneers[] = { "e843419@*", "__erratum_835769_veneer_*",
					       "__CortexA53843419_*", NULL };

	if (HAS_LINK_REGISTER && text_in_list(name, veneers))
		return true;
	return suffix && (strstr(name, ".cold") || strstr(name, ".__part.") ||
			  !strcmp(suffix, ".warm") || !strcmp(suffix, ".eh"));
}

static size_t unversioned_length(const char *name)
{
	return strchrnul(name, '@') - name;
}

static void add_symbol(symbol_vec *symbols, const GElf_Sym *entry, const char *name, bool exported)
{
	int type = GELF_ST_TYPE(entry->st_info);
	uint64_t rank;

	/* clang gives the fragments of a function no symbol type. */
	if (type == STT_NOTYPE && entry->st_size && name && names_fragment(name))
		type = STT_FUNC;
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry->st_shndx == SHN_UNDEF || !name ||
	    !*name)
		return;
	rank = (uint64_t)(type == STT_GNU_IFUNC) << 50 | (uint64_t) !!strchr(name, '.') << 49 |
	       (uint64_t)(strspn(name, "_") & 0xff) << 40 |
	       (uint64_t)(GELF_ST_BIND(entry->st_info) == STB_LOCAL) << 32 |
	       unversioned_length(name);
	vec_push(symbols,
		 { entry->st_value, entry->st_size, name, rank, type == STT_GNU_IFUNC, exported });
}

/*
 * libdwfl knows build-id and debuglink files, MiniDebugInfo, and debuginfod if DEBUGINFOD_URLS is
 * set. The names belong to the session that is returned.
 */
static Dwfl *list_debug_symbols(const struct module *module, symbol_vec *symbols)
{
	Dwfl_Module *found;
	Dwfl *session = separate_files_begin(module, &found);

	for (int i = 0, count = found ? dwfl_module_getsymtab(found) : 0; i < count; i++) {
		GElf_Addr address;
		GElf_Sym entry;
		const char *name =
			dwfl_module_getsym_info(found, i, &entry, &address, NULL, NULL, NULL);

		if (name)
			add_symbol(symbols, &entry, name, false);
	}
	return session;
}

/* These have no call-frame information, and `_init` calls the profiler's start-up code. */
static void list_section_functions(const struct module *module, symbol_vec *symbols)
{
	static const char *const names[][2] = { { ".init", "_init" }, { ".fini", "_fini" } };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (module_section(module, names[i][0], &header))
			vec_push(symbols, { .address = header.sh_addr,
					    .name = names[i][1],
					    .rank = UINT64_MAX });
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare_numbers(a->address, b->address)	 ?:
		       compare_numbers(a->rank, b->rank) ?:
							   strcmp(a->name, b->name);
}

/* The sections of code, without the linker's stubs. */
static range_vec list_code(const struct module *module)
{
	range_vec code = { 0 };

	elf_each_section(section, module->elf) {
		uint64_t start = section.header.sh_addr, size = section.header.sh_size;
		struct scanner bytes = module_code(module, start);

		if (section.header.sh_flags & SHF_EXECINSTR && !section_holds_stubs(&section) &&
		    size && size <= scan_left(&bytes) && size < INT32_MAX)
			vec_push(&code, { start, start + size });
	}
	vec_sort_by_key(&code);
	return code;
}

/* How many bytes of code there are from an address on. */
static uint64_t room_at(const range_vec *code, uint64_t address)
{
	const struct range *extent = vec_floor(code, address);

	return extent && address < extent->end ? extent->end - address : 0;
}

static bool is_same_name(const char *a, const char *b)
{
	size_t length = unversioned_length(a);

	return length == unversioned_length(b) && !strncmp(a, b, length);
}

/* Lists the names behind the first at one address. Each may be in two tables, or have versions. */
static char *list_aliases(const struct symbol *first, const struct symbol *end)
{
	byte_vec list = { 0 };

	for (const struct symbol *symbol = first + 1;
	     symbol < end && symbol->address == first->address; symbol++) {
		if (symbol->resolver || is_same_name(symbol->name, symbol[-1].name) ||
		    strchr(symbol->name, ' '))
			continue;
		vec_append(&list, symbol->name, unversioned_length(symbol->name));
		vec_push(&list, ' ');
	}
	if (list.count)
		*vec_last(&list) = '\0';
	return (char *)list.items;
}

/* Aliases become one function. An IFUNC's name is kept for calls to it, not for its resolver. */
static void add_named(struct module *module, const symbol_vec *symbols, const range_vec *code,
		      struct table *resolvers)
{
	vec_each(symbol, symbols) {
		int length = (int)unversioned_length(symbol->name);
		struct function *function;

		if (!room_at(code, symbol->address))
			continue;
		if (symbol->resolver && !table_get(resolvers, symbol->address))
			table_put(resolvers, symbol->address, text_copy_part(symbol->name, length));
		if (!module->functions.count ||
		    vec_last(&module->functions)->address != symbol->address)
			vec_push(&module->functions,
				 { .address = symbol->address,
				   .name = symbol->resolver ? text_format("%.*s.resolver", length,
									  symbol->name) :
							      text_copy_part(symbol->name, length),
				   .aliases = list_aliases(symbol, symbols->items + symbols->count),
				   .flags = names_fragment(symbol->name) ? FUNCTION_COLD : 0,
				   .described_after = NO_FUNCTION });
		function = vec_last(&module->functions);
		function->flags |= symbol->exported ? FUNCTION_EXPORTED : 0;
		if (symbol->size > function->size && symbol->size <= room_at(code, symbol->address))
			function->size = symbol->size;
	}
	module->own_count = module->functions.count;
}

static void add_unnamed(struct module *module, const frame_description_vec *descriptions,
			const range_vec *code)
{
	vec_each(description, descriptions) {
		uint64_t address = description->address;
		size_t rank = module_function_rank(module, address);
		struct function *before = rank ? &module->functions.items[rank - 1] : NULL;

		if (description->size > room_at(code, address))
			continue;
		if (before && before->address == address)
			before->size = before->size ?: description->size;
		else if (!before || address - before->address >= before->size)
			vec_push(&module->functions,
				 { .address = address,
				   .name = text_format("%s+0x%" PRIx64, module->name, address),
				   .size = description->size,
				   .flags = FUNCTION_UNNAMED,
				   .described_after = NO_FUNCTION });
	}
	vec_sort_by_key(&module->functions);
	module->own_count = module->functions.count;
}

/* A function with no size runs up to the next one, and none runs into the next one. */
static void settle_sizes(struct module *module, const range_vec *code)
{
	vec_each(function, &module->functions) {
		uint64_t room = room_at(code, function->address);

		if (function != vec_last(&module->functions) &&
		    function[1].address - function->address < room)
			room = function[1].address - function->address;
		if (!function->size || function->size > room)
			function->size = room;
	}
}

static void link_descriptions(struct module *module, const frame_description_vec *descriptions)
{
	uint32_t previous = NO_FUNCTION;

	vec_each(description, descriptions) {
		uint32_t index = module_function_starting_at(module, description->address);

		if (index == NO_FUNCTION)
			continue;
		module->functions.items[index].exception_table = description->exception_table;
		module->functions.items[index].described_after = previous;
		previous = index;
	}
}

void module_load_functions(struct module *module, bool debug_files)
{
	frame_description_vec descriptions = { 0 };
	struct table resolvers = { 0 };
	symbol_vec symbols = { 0 };
	Dwfl *session = NULL;
	GElf_Shdr header;
	range_vec code;

	if (module->functions_loaded)
		return;
	module->functions_loaded = true;
	module->has_debug_names = debug_files;
	module_each_symbol(symbol, module, SHT_SYMTAB)
		add_symbol(&symbols, &symbol.entry, module_symbol_name(module, &symbol),
			   symbol.table.header.sh_type == SHT_DYNSYM);
	if (debug_files && !module_section(module, ".symtab", &header))
		session = list_debug_symbols(module, &symbols);
	list_section_functions(module, &symbols);
	vec_sort(&symbols, compare_symbols);
	code = list_code(module);
	add_named(module, &symbols, &code, &resolvers);
	call_frames_list(module, &descriptions);
	add_unnamed(module, &descriptions, &code);
	settle_sizes(module, &code);
	link_descriptions(module, &descriptions);
	relocations_load_imports(module, &resolvers);

	table_clear(&resolvers, free);
	vec_free(&descriptions);
	vec_free(&symbols);
	vec_free(&code);
	dwfl_end(session);
}
