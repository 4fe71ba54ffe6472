#include "user/symbols/dwarf/debug_classes.h"

#include <string.h>

#include "user/base/text.h"

static bool is_reference_to(Dwarf_Die *parameter, const char *class_name)
{
	Dwarf_Die type;

	if (!debug_type_of(parameter, &type) || (dwarf_tag(&type) != DW_TAG_reference_type &&
						 dwarf_tag(&type) != DW_TAG_rvalue_reference_type))
		return false;
	return debug_type_of(&type, &type) && !strcmp(dwarf_diename(&type) ?: "", class_name);
}

/* A constructor is named without the class's template arguments; a template of one has its own. */
static bool copies_or_moves(Dwarf_Die *method, const char *class_name)
{
	const char *name = dwarf_diename(method) ?: "";
	size_t length = strcspn(class_name, "<");
	unsigned count = 0;
	bool takes_class = false;

	if (strlen(name) != length || strncmp(name, class_name, length) != 0)
		return false;
	debug_each_child(parameter, method)
		if (dwarf_tag(parameter) == DW_TAG_formal_parameter &&
		    !debug_flag(parameter, DW_AT_artificial) && !count++)
			takes_class = is_reference_to(parameter, class_name);
	return takes_class && count == 1;
}

static bool is_user_provided(Dwarf_Die *method)
{
	return !debug_flag(method, DW_AT_artificial) && !debug_flag(method, DW_AT_deleted) &&
	       debug_number(method, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class;
}

/* GCC does not say how a class is passed, so this follows the Itanium ABI's rule. */
bool debug_class_needs_address(Dwarf_Die *class)
{
	const char *class_name = dwarf_diename(class) ?: "";
	unsigned copiers = 0, deleted = 0;

	debug_each_child(member, class) {
		bool is_copier;

		if (debug_number(member, DW_AT_virtuality, DW_VIRTUALITY_none))
			return true;
		if (dwarf_tag(member) != DW_TAG_subprogram)
			continue;
		is_copier = copies_or_moves(member, class_name);
		if ((is_copier || *(dwarf_diename(member) ?: "") == '~') &&
		    is_user_provided(member))
			return true;
		copiers += is_copier;
		deleted += is_copier && debug_flag(member, DW_AT_deleted);
	}
	return copiers && copiers == deleted;
}

static bool has_member(Dwarf_Die *class, const char *name)
{
	debug_each_child(member, class)
		if (!strcmp(dwarf_diename(member) ?: "", name))
			return true;
	return false;
}

/* Finding an entry's parent takes a walk from the top of the unit, along the enclosing entries. */
static bool is_in_namespace(Dwarf_Die *entry, const char *name)
{
	Dwarf_Die scope, inner;

	if (!dwarf_diecu(entry, &inner, NULL, NULL))
		return false;
	for (int depth = 0; depth < DEBUG_DEPTH_LIMIT; depth++) {
		scope = inner;
		debug_each_child(child, &scope) {
			if (child->addr == entry->addr)
				return !strcmp(dwarf_diename(&scope) ?: "", name);
			if (child->addr > entry->addr)
				break;
			inner = *child;
		}
	}
	return false;
}

/* Clang only declares the class, since the library instantiates it. */
bool debug_class_is_string(Dwarf_Die *class)
{
	if (!text_starts_with(dwarf_diename(class) ?: "",
			      "basic_string<char, std::char_traits<char>, std::allocator<char>"))
		return false;
	return has_member(class, "_M_dataplus") || is_in_namespace(class, "__cxx11");
}
