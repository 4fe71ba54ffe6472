/* Helpers for DWARF entries that are safe against reference cycles and other damage. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* How far a chain of references is followed, and how deep types may nest. */
#define DEBUG_DEPTH_LIMIT 64

#define debug_each_child(child, parent)                                            \
	for (Dwarf_Die child##_entry,                                              \
	     *child = dwarf_child(parent, &child##_entry) ? NULL : &child##_entry; \
	     child; child = dwarf_siblingof(child, child) ? NULL : child)

/* These also look in the entry's abstract origin and specification. */
bool debug_flag(Dwarf_Die *entry, unsigned attribute);
uint64_t debug_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise);

/* What an attribute refers to. The attribute may be NULL. */
bool debug_referent(Dwarf_Attribute *reference, Dwarf_Die *target);

/* The entry's type, without typedefs and qualifiers. False for void. The two may be the same. */
bool debug_type_of(Dwarf_Die *entry, Dwarf_Die *type);

/* The last of an entry's abstract origins, or itself. */
Dwarf_Die debug_origin(Dwarf_Die *entry);

/* Whether GCC compiled the unit that an entry is in; and Clang's major version, or else 0. */
bool debug_is_from_gcc(Dwarf_Die *entry);
long debug_clang_version(Dwarf_Die *entry);

/* Likewise for Rust, and the N of rustc 1.N. */
bool debug_is_rust(Dwarf_Die *entry);
long debug_rustc_minor_version(Dwarf_Die *entry);

/* LLVM describes a boolean as its register, narrowed to one bit and widened again. */
bool debug_is_converted_register(const Dwarf_Op *operations, size_t count);
