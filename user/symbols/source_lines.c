#include "user/symbols/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/base/text.h"

struct walk {
	source_visitor *visit;
	void *context;
	const char *folder; /* of the unit's compilation, or NULL */
};

static int visit_function(Dwarf_Die *function, void *context)
{
	const struct walk *walk = context;
	const char *file = dwarf_decl_file(function);
	Dwarf_Addr base, start, end;
	int line;

	if (!file || dwarf_decl_line(function, &line))
		return DWARF_CB_OK;
	if (walk->folder && text_starts_with(file, walk->folder) &&
	    file[strlen(walk->folder)] == '/')
		file += strlen(walk->folder) + 1;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		walk->visit(walk->context, start, file, line);
	return DWARF_CB_OK;
}

void source_lines_visit(const struct module *module, source_visitor *visit, void *context)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	Dwfl *session = dwfl_begin(&callbacks);
	int fd = fcntl(module->fd, F_DUPFD_CLOEXEC, 3);
	Dwfl_Module *found = dwfl_report_elf(session, module->name, module->path, fd, 0, true);
	Dwarf_Attribute folder;
	Dwarf_Addr bias;

	if (!found)
		close(fd);
	dwfl_report_end(session, NULL, NULL);
	for (Dwarf_Die *unit = NULL; found && (unit = dwfl_module_nextcu(found, unit, &bias));) {
		struct walk walk = { visit, context,
				     dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &folder)) };

		dwarf_getfuncs(unit, visit_function, &walk, 0);
	}
	dwfl_end(session);
}
