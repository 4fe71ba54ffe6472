#include "user/symbols/dwarf/debug_entries.h"

#include <stdlib.h>
#include <string.h>

#include "user/base/text.h"
#include "user/symbols/dwarf/dwarf_package.h"
#include "user/symbols/separate_files.h"

bool debug_flag(Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(entry, attribute, &found), &flag) && flag;
}

uint64_t debug_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &number) ?
		       otherwise :
		       number;
}

bool debug_referent(Dwarf_Attribute *reference, Dwarf_Die *target)
{
	return reference &&
	       (dwarf_formref_die(reference, target) || dwarf_package_type(reference, target));
}

static bool follow(Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Die target;

	if (!debug_referent(dwarf_attr(entry, attribute, &found), &target))
		return false;
	*entry = target;
	return true;
}

static bool is_transparent(int tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

bool debug_type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Attribute found;

	if (!debug_referent(dwarf_attr_integrate(entry, DW_AT_type, &found), type))
		return false;
	for (int i = 0; i < DEBUG_DEPTH_LIMIT; i++) {
		if (follow(type, DW_AT_signature))
			continue;
		if (!is_transparent(dwarf_tag(type)))
			break;
		if (!follow(type, DW_AT_type))
			return false;
	}
	return true;
}

Dwarf_Die debug_origin(Dwarf_Die *entry)
{
	Dwarf_Die origin = *entry;

	for (int i = 0; i < DEBUG_DEPTH_LIMIT && follow(&origin, DW_AT_abstract_origin); i++)
		continue;
	return origin;
}

static const char *producer_of(Dwarf_Die *entry)
{
	Dwarf_Die unit;

	return dwarf_diecu(entry, &unit, NULL, NULL) ? debug_text(&unit, DW_AT_producer) ?: "" : "";
}

bool debug_is_from_gcc(Dwarf_Die *entry)
{
	return text_starts_with(producer_of(entry), "GNU");
}

static long version_behind(Dwarf_Die *entry, const char *label)
{
	const char *found = strstr(producer_of(entry), label);

	return found ? strtol(found + strlen(label), NULL, 10) : 0;
}

long debug_clang_version(Dwarf_Die *entry)
{
	return version_behind(entry, "clang version ");
}

bool debug_is_rust(Dwarf_Die *entry)
{
	Dwarf_Die unit;

	return dwarf_diecu(entry, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Rust;
}

long debug_rustc_minor_version(Dwarf_Die *entry)
{
	return version_behind(entry, "rustc version 1.");
}

bool debug_is_converted_register(const Dwarf_Op *operations, size_t count)
{
	if (count < 3 || operations->atom < DW_OP_breg0 || operations->atom > DW_OP_breg31 ||
	    operations->number || operations[count - 1].atom != DW_OP_stack_value)
		return false;
	for (const Dwarf_Op *op = operations + 1; op < operations + count - 1; op++)
		if (op->atom != DW_OP_convert && op->atom != DW_OP_and && op->atom != DW_OP_lit1 &&
		    op->atom != DW_OP_constu)
			return false;
	return true;
}
