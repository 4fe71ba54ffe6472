#include "user/symbols/dwarf/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "user/base/text.h"
#include "user/symbols/separate_files.h"

struct source_lines {
	Dwfl *session;
	Dwfl_Module *module; /* or NULL */
};

const char *source_lines_shorten(Dwarf_Die *unit, const char *file)
{
	const char *folder = debug_text(unit, DW_AT_comp_dir);

	return file && folder && text_starts_with(file, folder) && file[strlen(folder)] == '/' ?
		       file + strlen(folder) + 1 :
		       file;
}

struct source_lines *source_lines_open(const struct module *module)
{
	struct source_lines *lines = allocate(struct source_lines);

	lines->session = separate_files_begin(module, &lines->module);
	return lines;
}

void source_lines_close(struct source_lines *lines)
{
	if (lines)
		dwfl_end(lines->session);
	free(lines);
}

/* Clang writes no index of the units' addresses, and libdw then names a neighbour. */
static Dwarf_Die *unit_at(struct source_lines *lines, uint64_t address, Dwarf_Addr *bias)
{
	Dwarf_Die *unit = lines->module ? dwfl_module_addrdie(lines->module, address, bias) : NULL;

	if (unit && dwarf_haspc(unit, address - *bias) > 0)
		return unit;
	for (unit = NULL; lines->module && (unit = dwfl_module_nextcu(lines->module, unit, bias));)
		if (dwarf_haspc(unit, address - *bias) > 0)
			break;
	return unit;
}

const char *source_lines_find(struct source_lines *lines, uint64_t address, uint32_t *line)
{
	Dwarf_Addr bias;
	Dwarf_Die *unit = unit_at(lines, address, &bias);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
	const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
	int number;

	if (!file || dwarf_lineno(row, &number) || number <= 0)
		return NULL;
	*line = number;
	return source_lines_shorten(unit, file);
}

const char *source_lines_folder(struct source_lines *lines, uint64_t address)
{
	Dwarf_Addr bias;
	Dwarf_Die *unit = unit_at(lines, address, &bias);

	return unit ? debug_text(unit, DW_AT_comp_dir) : NULL;
}

const char *source_lines_symbol(struct source_lines *lines, uint64_t address, uint64_t *start)
{
	GElf_Off offset;
	GElf_Sym symbol;
	const char *name = lines->module ? dwfl_module_addrinfo(lines->module, address, &offset,
								&symbol, NULL, NULL, NULL) :
					   NULL;

	if (!name || (offset && offset >= symbol.st_size))
		return NULL;
	*start = address - offset;
	return name;
}
