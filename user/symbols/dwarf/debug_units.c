#include "user/symbols/dwarf/debug_units.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/symbols/dwarf/debug_sections.h"
#include "user/symbols/dwarf/dwarf_package.h"
#include "user/symbols/separate_files.h"

static VEC(char *) held_notices;
static bool holds_notices;

void debug_units_hold_notices(bool holds)
{
	holds_notices = holds;
	if (holds)
		return;
	vec_each(text, &held_notices) {
		notice("%s", *text);
		free(*text);
	}
	vec_free(&held_notices);
}

/* Frees `reason`. A file is opened for several purposes, but reported only once. */
static void report(const struct debug_units *units, char *reason)
{
	static VEC(char *) reported;
	const char *path = units->module->path;
	bool is_new = true;

	vec_each(earlier, &reported)
		is_new &= strcmp(*earlier, path) != 0;
	if (is_new) {
		vec_push(&reported, text_copy(path));
		vec_push(&held_notices,
			 text_format("types and source lines of %s are missing, since debug "
				     "information cannot be read: %s",
				     units->module->name, reason));
		debug_units_hold_notices(holds_notices);
	}
	free(reason);
}

void debug_units_report_damage(const struct debug_units *units)
{
	report(units, text_copy("it is damaged, or too new for this libdw"));
}

/* Takes `fd` over. */
static char *compression_problem_in(int fd, bool *has_units)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	char *problem = elf ? debug_sections_compression_problem(elf) : NULL;

	*has_units = elf && debug_sections_have_units(elf);
	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return problem;
}

/* To libdw, a file whose DWARF it cannot read is one that has none. */
static void explain_absence(const struct debug_units *units)
{
	const char *separate = NULL;
	bool has_units;
	char *problem;

	if (units->found)
		dwfl_module_info(units->found, NULL, NULL, NULL, NULL, NULL, NULL, &separate);
	problem = compression_problem_in(separate ? file_open_regular(separate) :
						    fcntl(units->module->fd, F_DUPFD_CLOEXEC, 3),
					 &has_units);
	if (problem)
		report(units, problem);
	else if (has_units)
		debug_units_report_damage(units);
}

static void check_sections(const struct debug_units *units, Dwarf *dwarf)
{
	char *problem = debug_sections_compression_problem(dwarf_getelf(dwarf));
	const char *supplement;
	const void *id;

	if (problem)
		report(units, problem);
	else if (dwelf_dwarf_gnu_debugaltlink(dwarf, &supplement, &id) > 0 && !dwarf_getalt(dwarf))
		report(units, text_format("%.400s is missing", supplement));
}

/* Clang writes no .debug_aranges, so the units are asked. Discarded code is left at address 0. */
static void list_units(struct debug_units *units, Dwarf *dwarf)
{
	Dwarf_Addr base, start, end;
	Dwarf_CU *next = NULL;
	Dwarf_Die head;
	uint8_t type;
	int status;

	while (!(status = dwarf_get_units(dwarf, next, &next, NULL, &type, &head, NULL))) {
		if (!type || dwarf_tag(&head) == DW_TAG_invalid)
			debug_units_report_damage(units);
		else if (type == DW_UT_compile || type == DW_UT_skeleton)
			vec_push(&units->all, { head, type == DW_UT_skeleton });
	}
	if (status < 0 && debug_sections_have_units(dwarf_getelf(dwarf)))
		debug_units_report_damage(units);
	vec_each(unit, &units->all)
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&unit->head, at, &base, &start, &end)) > 0;)
			if (start && start < end)
				vec_push(&units->ranges, { start, end, unit });
	vec_sort_by_key(&units->ranges);
}

void debug_units_open(struct debug_units *units, const struct module *module)
{
	Dwarf *dwarf;

	*units = (struct debug_units){ module };
	units->session = separate_files_begin(module, &units->found);
	dwarf = units->found ? dwfl_module_getdwarf(units->found, &units->bias) : NULL;
	if (!dwarf) {
		explain_absence(units);
		return;
	}
	check_sections(units, dwarf);
	list_units(units, dwarf);
}

void debug_units_close(struct debug_units *units)
{
	dwarf_package_close(units->package);
	vec_free(&units->ranges);
	vec_free(&units->all);
	dwfl_end(units->session);
}

struct debug_unit *debug_units_at(const struct debug_units *units, uint64_t address)
{
	const struct debug_unit_range *range = vec_floor(&units->ranges, address);

	return range && address < range->end ? range->unit : NULL;
}

static bool find_in_package(struct debug_units *units, struct debug_unit *unit, Dwarf_Die *root)
{
	uint64_t id;

	if (!units->has_sought_package) {
		int fd = separate_files_open_package(units->found);

		units->has_sought_package = true;
		if (fd >= 0)
			units->package = dwarf_package_open(fd, dwarf_cu_getdwarf(unit->head.cu));
	}
	return units->package &&
	       !dwarf_cu_info(unit->head.cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) &&
	       dwarf_package_unit(units->package, id, root);
}

static void explain_missing_split(const struct debug_units *units, Dwarf_Die *skeleton)
{
	int package = separate_files_open_package(units->found);
	char *path = separate_files_split_path(units->found, skeleton), *problem;
	int fd = package < 0 && path ? file_open_regular(path) : package;
	bool has_units;

	problem = compression_problem_in(fd, &has_units);
	if (problem)
		report(units, problem);
	else if (package >= 0)
		report(units,
		       text_format("its .dwp file is damaged, or lacks %.400s", path ?: "a unit"));
	else
		report(units, text_format("%.400s is %s", path ?: "a .dwo file",
					  fd < 0 ? "missing" : "damaged, or from another build"));
	free(path);
}

bool debug_units_root(struct debug_units *units, struct debug_unit *unit, Dwarf_Die *root)
{
	*root = unit->head;
	if (!unit->is_split || find_in_package(units, unit, root))
		return true;
	if (separate_files_may_split(units->found, &unit->head) &&
	    !dwarf_cu_info(unit->head.cu, NULL, NULL, NULL, root, NULL, NULL, NULL) && root->addr) {
		check_sections(units, dwarf_cu_getdwarf(root->cu));
		return true;
	}
	explain_missing_split(units, &unit->head);
	return false;
}
