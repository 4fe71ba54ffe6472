#include "user/symbols/dwarf/definitions.h"

#include <ctype.h>

#include "user/base/text.h"
#include "user/symbols/demangle.h"
#include "user/symbols/dwarf/debug_entries.h"
#include "user/symbols/dwarf/debug_units.h"
#include "user/symbols/dwarf/source_lines.h"

/* The address of a definition that names no code. */
#define NO_CODE UINT64_MAX

struct unit_definitions {
	VEC(struct definition) by_address;
	const void *last_visited; /* NULL until the unit is read */
};

struct named_definition {
	uint64_t key;
	const struct definition *definition;
};

struct definitions {
	struct debug_units units;
	struct unit_definitions *of_units;
	VEC(struct named_definition) by_name; /* of all units, once a name must be looked for */
};

enum likeness {
	UNLIKE,
	LIKE_IN_NAME, /* a local function, of which DWARF has only the plain name */
	LIKE_IN_SYMBOL,
};

struct definitions *definitions_open(const struct module *module)
{
	struct definitions *definitions = allocate(struct definitions);

	debug_units_open(&definitions->units, module);
	definitions->of_units =
		allocate_array(struct unit_definitions, definitions->units.all.count);
	return definitions;
}

void definitions_close(struct definitions *definitions)
{
	if (!definitions)
		return;
	for (size_t i = 0; i < definitions->units.all.count; i++)
		vec_free(&definitions->of_units[i].by_address);
	free(definitions->of_units);
	vec_free(&definitions->by_name);
	debug_units_close(&definitions->units);
	free(definitions);
}

/* Of a function in several pieces, the first one listed is where it is entered. */
static void add_function(struct unit_definitions *unit, uint32_t number, Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;
	bool has_code = false;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
		vec_push(&unit->by_address, { start, *function, number, has_code });
		has_code = true;
	}
	if (!has_code && !dwarf_hasattr(function, DW_AT_declaration))
		vec_push(&unit->by_address, { NO_CODE, *function, number });
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_enumeration_type;
}

/* False for damage, which could make the links between siblings lead round in circles. */
static bool list_scope(struct unit_definitions *unit, uint32_t number, Dwarf_Die *scope,
		       unsigned depth)
{
	bool is_whole = true;
	Dwarf_Die child;
	int status;

	for (status = dwarf_child(scope, &child); !status;
	     status = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if (child.addr <= unit->last_visited || tag == DW_TAG_invalid)
			return false;
		unit->last_visited = child.addr;
		if (tag == DW_TAG_subprogram)
			add_function(unit, number, &child);
		if (may_hold_functions(tag) && depth < DEBUG_DEPTH_LIMIT)
			is_whole &= list_scope(unit, number, &child, depth + 1);
	}
	return is_whole && status > 0;
}

static const struct unit_definitions *read_unit(struct definitions *definitions,
						struct debug_unit *source)
{
	uint32_t number = source - definitions->units.all.items;
	struct unit_definitions *unit = &definitions->of_units[number];
	Dwarf_Die root;

	if (unit->last_visited)
		return unit;
	unit->last_visited = source->head.addr;
	if (!debug_units_root(&definitions->units, source, &root))
		return unit;
	unit->last_visited = root.addr;
	if (!list_scope(unit, number, &root, 0))
		debug_units_report_damage(&definitions->units);
	vec_sort_by_key(&unit->by_address);
	return unit;
}

static const char *linkage_name_of(Dwarf_Die *entry)
{
	Dwarf_Attribute name;

	return dwarf_formstring(
		dwarf_attr_integrate(entry, DW_AT_linkage_name, &name) ?:
			dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &name));
}

/* Leaves out a clone's suffix, template arguments, and the digits that tell constructors apart. */
static uint64_t key_of(const char *name)
{
	uint64_t key = 0;

	for (; *name && *name != '.' && *name != '<'; name++)
		if (!isdigit((unsigned char)*name))
			key = key * 1000003 + (unsigned char)*name;
	return key;
}

/* The last part of a symbol's name, as DW_AT_name would have it. */
static char *plain_name(const char *symbol)
{
	char *whole = text_copy_part(symbol, strcspn(symbol, "."));
	char *name = demangle(whole, DEMANGLE_SIMPLE), *colon = strrchr(name, ':');

	if (colon)
		memmove(name, colon + 1, strlen(colon + 1) + 1);
	free(whole);
	return name;
}

/* The variants of a constructor or a destructor have one name, and DWARF may have only one. */
static bool is_same_symbol(const char *symbol, const char *linkage_name)
{
	size_t length = strcspn(symbol, ".");
	char *whole, *first, *second;
	bool is_same;

	if (length != strcspn(linkage_name, ".") || key_of(symbol) != key_of(linkage_name))
		return false;
	if (!strncmp(symbol, linkage_name, length))
		return true;
	whole = text_copy_part(symbol, length);
	first = demangle(whole, DEMANGLE_FULL);
	second = demangle(linkage_name, DEMANGLE_FULL);
	is_same = !strcmp(first, second);
	free(second);
	free(first);
	free(whole);
	return is_same;
}

static enum likeness compare_name(const struct definition *definition, const char *symbol,
				  const char *plain)
{
	Dwarf_Die entry = definition->entry;
	const char *name = linkage_name_of(&entry);
	size_t length;

	if (name)
		return is_same_symbol(symbol, name) ? LIKE_IN_SYMBOL : UNLIKE;
	name = dwarf_diename(&entry) ?: "";
	length = strcspn(name, "<");
	if (length != strcspn(plain, "<") || strncmp(name, plain, length) != 0)
		return UNLIKE;
	return debug_flag(&entry, DW_AT_external) && !text_starts_with(symbol, "_Z") ?
		       LIKE_IN_SYMBOL :
		       LIKE_IN_NAME;
}

static void index_names(struct definitions *definitions)
{
	vec_each(unit, &definitions->units.all) {
		const struct unit_definitions *read = read_unit(definitions, unit);

		vec_each(definition, &read->by_address) {
			const char *name = linkage_name_of(&definition->entry) ?:
						   dwarf_diename(&definition->entry);

			if (name && !definition->is_fragment)
				vec_push(&definitions->by_name, { key_of(name), definition });
		}
	}
	vec_sort_by_key(&definitions->by_name);
}

/* The best of the definitions that could be a symbol's. */
struct search {
	struct definition_query query;
	char *plain;
	const struct definition *best;
	enum likeness likeness;
	bool is_ambiguous;
};

static bool have_one_origin(const struct definition *a, const struct definition *b)
{
	Dwarf_Die first = a->entry, second = b->entry;

	return debug_origin(&first).addr == debug_origin(&second).addr;
}

/* Among equals, prefers the one at the code's own address, and then any with code. */
static void consider(struct search *search, const struct definition *definition)
{
	enum likeness likeness = compare_name(definition, search->query.symbol, search->plain);

	if (!likeness || likeness < search->likeness)
		return;
	if (likeness > search->likeness)
		search->is_ambiguous = false;
	else if (likeness == LIKE_IN_NAME)
		search->is_ambiguous |= !have_one_origin(definition, search->best);
	if (likeness > search->likeness || definition->address == search->query.address ||
	    search->best->address == NO_CODE)
		search->best = definition;
	search->likeness = likeness;
}

/* lld and mold take a folded function's address away, and GCC gives it none. gold keeps it. */
static void consider_key(struct definitions *definitions, struct search *search, uint64_t key)
{
	const struct debug_units *units = &definitions->units;

	for (size_t i = vec_rank(&definitions->by_name, key);
	     i-- && definitions->by_name.items[i].key == key;) {
		const struct definition *definition = definitions->by_name.items[i].definition;

		if (definition->address == search->query.address || definition->address <= 1 ||
		    definition->address >= units->module->end - units->bias)
			consider(search, definition);
	}
}

/* Local functions of C that share a name and an address are all that name's. C++ has overloads. */
static bool is_settled(const struct search *search)
{
	return search->likeness == LIKE_IN_SYMBOL ||
	       (search->likeness && !text_starts_with(search->query.symbol, "_Z"));
}

const struct definition *definitions_find(struct definitions *definitions,
					  struct definition_query query)
{
	struct search search = { query };
	uint64_t address = search.query.address -= definitions->units.bias;
	struct debug_unit *unit = debug_units_at(&definitions->units, address);
	const struct unit_definitions *own = unit ? read_unit(definitions, unit) : NULL;
	const struct definition *last = own ? vec_find(&own->by_address, address) : NULL;

	if (!query.has_aliases || (last && last->is_fragment))
		return last;
	search.plain = plain_name(query.symbol);
	for (size_t i = last ? last - own->by_address.items + 1 : 0;
	     i-- && own->by_address.items[i].address == address;)
		consider(&search, &own->by_address.items[i]);
	if (is_settled(&search)) {
		free(search.plain);
		return search.best;
	}
	if (!definitions->by_name.count)
		index_names(definitions);
	consider_key(definitions, &search, key_of(query.symbol));
	if (key_of(search.plain) != key_of(query.symbol))
		consider_key(definitions, &search, key_of(search.plain));
	free(search.plain);
	/* A name that nothing defines is a mere alias of the function at its address. */
	return search.is_ambiguous ? NULL : search.best ?: last;
}

/* dwarf_decl_file() of older releases takes DWARF 5's file 0 for none, and fails on split units. */
const char *definitions_source(struct definitions *definitions, struct definition_query query,
			       uint32_t *line)
{
	const struct definition *definition = definitions_find(definitions, query);
	struct debug_unit *unit;
	Dwarf_Attribute attribute;
	Dwarf_Die entry, head;
	Dwarf_Half version;
	Dwarf_Files *files;
	Dwarf_Word file;

	if (!definition)
		return NULL;
	unit = &definitions->units.all.items[definition->unit];
	entry = definition->entry;
	if (dwarf_formudata(dwarf_attr_integrate(&entry, DW_AT_decl_file, &attribute), &file) ||
	    !dwarf_cu_die(attribute.cu, &head, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!file && version < 5))
		return NULL;
	if (dwarf_getsrcfiles(unit->is_split ? &unit->head : &head, &files, NULL)) {
		debug_units_report_damage(&definitions->units);
		return NULL;
	}
	*line = debug_number(&entry, DW_AT_decl_line, 0);
	return *line ? source_lines_shorten(&unit->head, dwarf_filesrc(files, file, NULL, NULL)) :
		       NULL;
}
