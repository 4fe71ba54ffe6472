#include "user/symbols/debug_info.h"

#include "user/base/text.h"
#include "user/symbols/debug_parameters.h"
#include "user/symbols/separate_files.h"

struct definition {
	uint64_t address;
	Dwarf_Die entry;
};

struct unit {
	Dwarf_Die entry;
	VEC(struct definition) definitions;
	const void *last_visited; /* NULL until the unit is read */
};

struct unit_range {
	uint64_t start, end;
	size_t unit;
};

struct debug_info {
	const struct module *module;
	struct origins_calls calls;
	Dwfl *session;
	Dwarf_Addr bias;
	VEC(struct unit) units;
	VEC(struct unit_range) ranges;
	struct debug_types types;
};

/* Clang writes no .debug_aranges, so the units are asked. Discarded code is left at address 0. */
static void list_units(struct debug_info *info, Dwfl_Module *module, Dwarf *dwarf)
{
	Dwarf_Addr base, start, end;
	Dwarf_Die entry, split;
	uint8_t type;

	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &entry, NULL);) {
		split.addr = NULL;
		if (type == DW_UT_skeleton && separate_files_may_split(module, &entry))
			dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL);
		if (type != DW_UT_compile && (type != DW_UT_skeleton || !split.addr))
			continue;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;)
			if (start && start < end)
				vec_push(&info->ranges, { start, end, info->units.count });
		vec_push(&info->units, { type == DW_UT_skeleton ? split : entry });
	}
	vec_sort_by_key(&info->ranges);
}

struct debug_info *debug_info_open(const struct module *module)
{
	struct debug_info *info = allocate(struct debug_info);
	Dwfl_Module *found;
	Dwarf *dwarf;

	info->module = module;
	info->session = separate_files_begin(module, &found);
	dwarf = found ? dwfl_module_getdwarf(found, &info->bias) : NULL;
	if (dwarf)
		list_units(info, found, dwarf);
	return info;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	debug_types_free(&info->types);
	vec_each(unit, &info->units)
		vec_free(&unit->definitions);
	vec_free(&info->units);
	vec_free(&info->calls.calls);
	vec_free(&info->ranges);
	dwfl_end(info->session);
	free(info);
}

/* Of a function in several pieces, the first one listed is where it is entered. */
static void add_definition(struct unit *unit, Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;

	if (dwarf_ranges(function, 0, &base, &start, &end) > 0)
		vec_push(&unit->definitions, { start, *function });
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_module;
}

/* Damaged links between siblings could lead into the same entries again and again. */
static void list_definitions(struct unit *unit, Dwarf_Die *scope, unsigned depth)
{
	debug_each_child(child, scope) {
		int tag = dwarf_tag(child);

		if (child->addr <= unit->last_visited)
			return;
		unit->last_visited = child->addr;
		if (tag == DW_TAG_subprogram)
			add_definition(unit, child);
		if (may_hold_functions(tag) && depth < DEBUG_DEPTH_LIMIT)
			list_definitions(unit, child, depth + 1);
	}
}

static struct unit *unit_at(struct debug_info *info, uint64_t address)
{
	const struct unit_range *range = vec_floor(&info->ranges, address);
	struct unit *unit = range && address < range->end ? &info->units.items[range->unit] : NULL;

	if (unit && !unit->last_visited) {
		unit->last_visited = unit->entry.addr;
		list_definitions(unit, &unit->entry, 0);
		vec_sort_by_key(&unit->definitions);
	}
	return unit;
}

/* A dot begins each of the suffixes that compilers add. These few only make a name unique. */
static bool is_clone(const struct function *function)
{
	static const char *const harmless[] = { ".lto_priv.*", ".llvm.*", ".__uniq.*",
						".localalias*", NULL };

	for (const char *dot = function->name; (dot = strchr(dot, '.')); dot++)
		if ((dot[1] < '0' || dot[1] > '9') && !text_in_list(dot, harmless))
			return true;
	return function->flags & FUNCTION_UNNAMED;
}

bool debug_info_signature(struct debug_info *info, const struct function *function,
			  struct signature *signature)
{
	uint64_t address = function->address - info->bias;
	const struct definition *definition;
	const struct unit *unit;

	if (function->flags & (FUNCTION_IMPORT | FUNCTION_COLD))
		return false;
	unit = unit_at(info, address);
	definition = unit ? vec_find(&unit->definitions, address) : NULL;
	if (!definition)
		return false;
	debug_parameters_read(&info->types,
			      &(struct debug_function){ definition->entry, address,
							is_clone(function), info->module, function,
							&info->calls },
			      signature);
	return true;
}
