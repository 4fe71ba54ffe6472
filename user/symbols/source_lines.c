#include "user/symbols/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "user/base/text.h"
#include "user/symbols/separate_files.h"

struct source_lines {
	Dwfl *session;
	Dwfl_Module *module; /* or NULL */
};

struct walk {
	source_visitor *visit;
	void *context;
	const char *folder; /* of the unit's compilation, or NULL */
};

static const char *folder_of(Dwarf_Die *unit)
{
	Dwarf_Attribute folder;

	return dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &folder));
}

static const char *relative_to(const char *folder, const char *file)
{
	return folder && text_starts_with(file, folder) && file[strlen(folder)] == '/' ?
		       file + strlen(folder) + 1 :
		       file;
}

static int visit_function(Dwarf_Die *function, void *context)
{
	const struct walk *walk = context;
	const char *file = dwarf_decl_file(function);
	Dwarf_Addr base, start, end;
	int line;

	if (!file || dwarf_decl_line(function, &line))
		return DWARF_CB_OK;
	file = relative_to(walk->folder, file);
	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		walk->visit(walk->context, start, file, line);
	return DWARF_CB_OK;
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

static Dwarf_Die *next_unit(struct source_lines *lines, Dwarf_Die *unit, Dwarf_Addr *bias)
{
	return lines->module ? dwfl_module_nextcu(lines->module, unit, bias) : NULL;
}

void source_lines_visit(const struct module *module, source_visitor *visit, void *context)
{
	struct source_lines *lines = source_lines_open(module);
	Dwarf_Addr bias;

	for (Dwarf_Die *unit = NULL; (unit = next_unit(lines, unit, &bias));)
		dwarf_getfuncs(unit, visit_function,
			       &(struct walk){ visit, context, folder_of(unit) }, 0);
	source_lines_close(lines);
}

/* Clang writes no index of the units' addresses, and libdw then names a neighbour. */
static Dwarf_Die *unit_at(struct source_lines *lines, uint64_t address, Dwarf_Addr *bias)
{
	Dwarf_Die *unit = lines->module ? dwfl_module_addrdie(lines->module, address, bias) : NULL;

	if (unit && dwarf_haspc(unit, address - *bias) > 0)
		return unit;
	for (unit = NULL; (unit = next_unit(lines, unit, bias));)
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
	return relative_to(folder_of(unit), file);
}

const char *source_lines_folder(struct source_lines *lines, uint64_t address)
{
	Dwarf_Addr bias;
	Dwarf_Die *unit = unit_at(lines, address, &bias);

	return unit ? folder_of(unit) : NULL;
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
