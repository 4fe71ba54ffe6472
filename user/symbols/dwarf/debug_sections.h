/* The sections that hold DWARF, as bytes. */
#pragma once

#include <gelf.h>

#include "user/base/bytes.h"

struct debug_section {
	const char *name;
	struct scanner bytes;
};

/* A section's bytes, decompressed; none if it is missing or cannot be read. */
struct scanner debug_sections_bytes(Elf *elf, const char *name);

bool debug_sections_have_units(Elf *elf);

/* Why a compressed section that is needed cannot be read, for the caller to free; or NULL. */
char *debug_sections_compression_problem(Elf *elf);

/* An ELF file with those sections that are not empty. The list ends with one that has no name. */
byte_vec debug_sections_make_file(const struct debug_section *sections);
