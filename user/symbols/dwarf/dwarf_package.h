/* Reads split units from a DWARF package (.dwp), which libdw before 0.191 cannot do itself. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

struct dwarf_package;

/* Takes over `fd`. `skeletons` is the program's own DWARF. NULL if the file has no index. */
struct dwarf_package *dwarf_package_open(int fd, Dwarf *skeletons);
void dwarf_package_close(struct dwarf_package *package);

/* The entry of the split unit with a skeleton's id. It lasts until the package is closed. */
bool dwarf_package_unit(struct dwarf_package *package, uint64_t id, Dwarf_Die *split);

/*
 * A package keeps each type unit once, perhaps with another unit than one that refers to it.
 * Finds the type for such a reference.
 */
bool dwarf_package_type(Dwarf_Attribute *reference, Dwarf_Die *type);
