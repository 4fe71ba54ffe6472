/*
 * libdw joins a split unit to its skeleton only by opening the file that the skeleton names. So a
 * unit's share of the package is written to a .dwo file in memory, and libdw gets stand-ins for the
 * skeletons, which name that file's descriptor.
 */
#include "user/symbols/dwarf/dwarf_package.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/table.h"
#include "user/symbols/dwarf/debug_sections.h"

#define OFFSET_SIZE 4
#define ID_SIZE 8
#define LENGTH_OF_64_BIT_DWARF 0xffffffff

/* The columns of an index. Version 2 is the GNU extension to DWARF 4. */
enum column {
	COLUMN_INFO = 1,
	COLUMN_TYPES = 2,
	COLUMN_ABBREVIATIONS = 3,
	COLUMN_LOCATIONS = 5,
	COLUMN_STRING_OFFSETS = 6,
	COLUMN_RANGES = 8, /* only in version 5 */
};

struct index {
	uint32_t version, column_count, row_count, slot_count;
	struct scanner ids, rows, columns, offsets, sizes;
};

struct dwarf_package {
	Elf *elf;
	struct index units, type_units;
	struct table rows; /* of `units`, by id; the first is 1 */
	int unit_fd; /* the stand-ins name it */
	byte_vec image;
	Elf *image_elf;
	Dwarf *stand_ins;
	struct table skeletons; /* the stand-ins by id */
	struct table loaded; /* the Dwarf of each unit that was extracted, by id */
	struct table homes; /* by a type's signature: the slot, plus 1, of the unit that has it */
};

/* Which package each extracted unit is from, by its Dwarf. */
static struct table packages;

static struct index read_index(Elf *elf, const char *name)
{
	struct scanner bytes = debug_sections_bytes(elf, name);
	struct index index;
	uint64_t cells;

	index.version = (uint16_t)scan_fixed(&bytes, OFFSET_SIZE);
	index.column_count = scan_fixed(&bytes, OFFSET_SIZE);
	index.row_count = scan_fixed(&bytes, OFFSET_SIZE);
	index.slot_count = scan_fixed(&bytes, OFFSET_SIZE);
	if ((index.version != 2 && index.version != 5) || !index.column_count ||
	    index.column_count > UINT8_MAX)
		return (struct index){ 0 };
	cells = (uint64_t)index.column_count * index.row_count;
	index.ids = scan_part(&bytes, (uint64_t)index.slot_count * ID_SIZE);
	index.rows = scan_part(&bytes, (uint64_t)index.slot_count * OFFSET_SIZE);
	index.columns = scan_part(&bytes, (uint64_t)index.column_count * OFFSET_SIZE);
	index.offsets = scan_part(&bytes, cells * OFFSET_SIZE);
	index.sizes = scan_part(&bytes, cells * OFFSET_SIZE);
	return bytes.overrun ? (struct index){ 0 } : index;
}

static uint32_t cell_at(struct scanner cells, uint64_t number)
{
	scan_part(&cells, number * OFFSET_SIZE);
	return scan_fixed(&cells, OFFSET_SIZE);
}

/* What the unit of a row has in a section. */
static struct scanner share_of(const struct index *index, uint32_t row, enum column column,
			       struct scanner section)
{
	for (uint32_t i = 0; i < index->column_count; i++) {
		uint64_t cell = (uint64_t)(row - 1) * index->column_count + i;

		if (cell_at(index->columns, i) != column)
			continue;
		scan_part(&section, cell_at(index->offsets, cell));
		return scan_part(&section, cell_at(index->sizes, cell));
	}
	return (struct scanner){ 0 };
}

static struct debug_section own_share(struct dwarf_package *package, uint32_t row,
				      enum column column, const char *name)
{
	return (struct debug_section){ name, share_of(&package->units, row, column,
						      debug_sections_bytes(package->elf, name)) };
}

/* Those that came from the same .dwo, whose tables they share. */
static void add_type_units(struct dwarf_package *package, struct scanner abbreviations,
			   enum column column, const char *name, byte_vec *units)
{
	struct scanner tables = debug_sections_bytes(package->elf, ".debug_abbrev.dwo");
	struct scanner section = debug_sections_bytes(package->elf, name);
	const struct index *index = &package->type_units;
	size_t room = scan_left(&section);

	for (uint32_t row = 1; row <= index->row_count; row++) {
		struct scanner unit = share_of(index, row, column, section);

		if (share_of(index, row, COLUMN_ABBREVIATIONS, tables).at != abbreviations.at ||
		    scan_left(&unit) > room)
			continue;
		room -= scan_left(&unit);
		vec_append(units, unit.at, scan_left(&unit));
	}
}

/* All units share the package's strings, which are too many to copy for each. */
static void copy_strings(struct dwarf_package *package, uint32_t row, size_t offset_size,
			 byte_vec *offsets, byte_vec *strings)
{
	struct scanner all = debug_sections_bytes(package->elf, ".debug_str.dwo");
	struct scanner own =
		own_share(package, row, COLUMN_STRING_OFFSETS, ".debug_str_offsets.dwo").bytes;
	struct scanner header = scan_part(&own, package->units.version == 5 ? 2 * offset_size : 0);

	vec_append(offsets, header.at, scan_left(&header));
	while (scan_left(&own) >= offset_size && strings->count <= 2 * scan_left(&all)) {
		struct scanner text = all;

		scan_part(&text, scan_fixed(&own, offset_size));
		bytes_put_fixed(offsets, strings->count, offset_size);
		bytes_put_text(strings, scan_text(&text));
	}
}

static struct debug_section section_of(const char *name, const byte_vec *bytes)
{
	return (struct debug_section){ name, scanner_over(bytes->items, bytes->count) };
}

static byte_vec extract_unit(struct dwarf_package *package, uint32_t row)
{
	bool is_gnu = package->units.version == 2;
	struct scanner unit = own_share(package, row, COLUMN_INFO, ".debug_info.dwo").bytes;
	struct debug_section abbreviations =
		own_share(package, row, COLUMN_ABBREVIATIONS, ".debug_abbrev.dwo");
	byte_vec info = { 0 }, types = { 0 }, offsets = { 0 }, strings = { 0 }, file;

	vec_append(&info, unit.at, scan_left(&unit));
	add_type_units(package, abbreviations.bytes, is_gnu ? COLUMN_TYPES : COLUMN_INFO,
		       is_gnu ? ".debug_types.dwo" : ".debug_info.dwo", is_gnu ? &types : &info);
	copy_strings(package, row,
		     cell_at(unit, 0) == LENGTH_OF_64_BIT_DWARF ? sizeof(uint64_t) : OFFSET_SIZE,
		     &offsets, &strings);
	file = debug_sections_make_file((struct debug_section[]){
		section_of(".debug_info.dwo", &info),
		section_of(".debug_types.dwo", &types),
		section_of(".debug_str_offsets.dwo", &offsets),
		section_of(".debug_str.dwo", &strings),
		abbreviations,
		own_share(package, row, COLUMN_LOCATIONS,
			  is_gnu ? ".debug_loc.dwo" : ".debug_loclists.dwo"),
		own_share(package, row, COLUMN_RANGES, ".debug_rnglists.dwo"),
		{ NULL } });
	vec_free(&info);
	vec_free(&types);
	vec_free(&offsets);
	vec_free(&strings);
	return file;
}

enum {
	GNU_SKELETON = 1,
	STANDARD_SKELETON
};

static void put_abbreviations(byte_vec *bytes)
{
	/* clang-format off */
	static const uint16_t numbers[] = {
		GNU_SKELETON, DW_TAG_compile_unit, DW_CHILDREN_no,
		DW_AT_GNU_dwo_id, DW_FORM_data8,
		DW_AT_GNU_ranges_base, DW_FORM_sec_offset,
		DW_AT_GNU_addr_base, DW_FORM_sec_offset,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_GNU_dwo_name, DW_FORM_string, 0, 0,

		STANDARD_SKELETON, DW_TAG_skeleton_unit, DW_CHILDREN_no,
		DW_AT_addr_base, DW_FORM_sec_offset,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_dwo_name, DW_FORM_string, 0, 0,
		0
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		bytes_put_number(bytes, numbers[i]);
}

static uint64_t base_of(Dwarf_Die *skeleton, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word base;

	return dwarf_formudata(dwarf_attr(skeleton, name, &attribute), &base) ? 0 : base;
}

static void put_stand_in(byte_vec *info, Dwarf_Die *skeleton, const char *path)
{
	byte_vec unit = { 0 };
	Dwarf_Addr base = 0;
	Dwarf_Half version;
	uint64_t id;

	dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &id, NULL, NULL);
	dwarf_lowpc(skeleton, &base);
	bytes_put_fixed(&unit, version, sizeof(version));
	if (version < 5) {
		bytes_put_fixed(&unit, 0, OFFSET_SIZE);
		vec_push(&unit, sizeof(base));
		vec_push(&unit, GNU_SKELETON);
		bytes_put_fixed(&unit, id, ID_SIZE);
		bytes_put_fixed(&unit, base_of(skeleton, DW_AT_GNU_ranges_base), OFFSET_SIZE);
	} else {
		vec_push(&unit, DW_UT_skeleton);
		vec_push(&unit, sizeof(base));
		bytes_put_fixed(&unit, 0, OFFSET_SIZE);
		bytes_put_fixed(&unit, id, ID_SIZE);
		vec_push(&unit, STANDARD_SKELETON);
	}
	bytes_put_fixed(&unit,
			base_of(skeleton, version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base),
			OFFSET_SIZE);
	bytes_put_fixed(&unit, base, sizeof(base));
	bytes_put_text(&unit, path);
	bytes_put_fixed(info, unit.count, OFFSET_SIZE);
	vec_append(info, unit.items, unit.count);
	vec_free(&unit);
}

static void make_stand_ins(struct dwarf_package *package, Dwarf *skeletons)
{
	byte_vec info = { 0 }, abbreviations = { 0 };
	Elf *elf = dwarf_getelf(skeletons);
	Dwarf_Die entry;
	char path[32];
	uint8_t type;
	uint64_t id;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", package->unit_fd);
	put_abbreviations(&abbreviations);
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(skeletons, unit, &unit, NULL, &type, &entry, NULL);)
		if (type == DW_UT_skeleton)
			put_stand_in(&info, &entry, path);
	package->image = debug_sections_make_file((struct debug_section[]){
		section_of(".debug_info", &info),
		section_of(".debug_abbrev", &abbreviations),
		{ ".debug_addr", debug_sections_bytes(elf, ".debug_addr") },
		{ ".debug_ranges", debug_sections_bytes(elf, ".debug_ranges") },
		{ NULL } });
	package->image_elf = elf_memory((char *)package->image.items, package->image.count);
	package->stand_ins = dwarf_begin_elf(package->image_elf, DWARF_C_READ, NULL);
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(package->stand_ins, unit, &unit, NULL, NULL, NULL, NULL);)
		if (!dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL))
			table_put(&package->skeletons, id, unit);
	vec_free(&abbreviations);
	vec_free(&info);
}

static uint64_t id_at(const struct index *index, uint32_t slot)
{
	struct scanner ids = index->ids;

	scan_part(&ids, (uint64_t)slot * ID_SIZE);
	return scan_fixed(&ids, ID_SIZE);
}

/* 0 for an empty slot. */
static uint32_t row_at(const struct index *index, uint32_t slot)
{
	uint32_t row = cell_at(index->rows, slot);

	return row <= index->row_count ? row : 0;
}

static void list_units(struct dwarf_package *package)
{
	struct scanner tables = debug_sections_bytes(package->elf, ".debug_abbrev.dwo");
	const struct index *units = &package->units, *types = &package->type_units;
	struct table slots = { 0 }; /* of the units, plus 1, by their abbreviations */

	for (uintptr_t slot = 0; slot < units->slot_count; slot++) {
		uintptr_t row = row_at(units, slot);

		if (!row)
			continue;
		table_put(&package->rows, id_at(units, slot), (void *)row);
		table_put(&slots, (uintptr_t)share_of(units, row, COLUMN_ABBREVIATIONS, tables).at,
			  (void *)(slot + 1));
	}
	for (uint32_t slot = 0; slot < types->slot_count; slot++) {
		uint32_t row = row_at(types, slot);
		void *home =
			row ? table_get(&slots, (uintptr_t)share_of(types, row,
								    COLUMN_ABBREVIATIONS, tables)
							.at) :
			      NULL;

		if (home)
			table_put(&package->homes, id_at(types, slot), home);
	}
	table_clear(&slots, NULL);
}

struct dwarf_package *dwarf_package_open(int fd, Dwarf *skeletons)
{
	struct dwarf_package *package = allocate(struct dwarf_package);
	struct index *index = &package->units;

	/* Once the file is mapped, its descriptor only keeps a number for the units' files. */
	package->unit_fd = fd;
	package->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (package->elf && !elf_cntl(package->elf, ELF_C_FDREAD))
		*index = read_index(package->elf, ".debug_cu_index");
	if (!index->row_count) {
		dwarf_package_close(package);
		return NULL;
	}
	package->type_units = read_index(package->elf, ".debug_tu_index");
	list_units(package);
	make_stand_ins(package, skeletons);
	return package;
}

void dwarf_package_close(struct dwarf_package *package)
{
	if (!package)
		return;
	table_each(slot, &package->loaded)
		table_remove(&packages, (uintptr_t)slot->value);
	table_clear(&package->loaded, NULL);
	table_clear(&package->homes, NULL);
	dwarf_end(package->stand_ins);
	elf_end(package->image_elf);
	vec_free(&package->image);
	table_clear(&package->skeletons, NULL);
	table_clear(&package->rows, NULL);
	elf_end(package->elf);
	close(package->unit_fd);
	free(package);
}

static bool offer_unit(struct dwarf_package *package, uint32_t row)
{
	int fd = memfd_create("split unit", MFD_CLOEXEC);
	byte_vec file;
	bool is_offered;

	if (fd < 0)
		return false;
	file = extract_unit(package, row);
	is_offered = !file_write(fd, file.items, file.count) &&
		     dup3(fd, package->unit_fd, O_CLOEXEC) >= 0;
	vec_free(&file);
	close(fd);
	return is_offered;
}

bool dwarf_package_unit(struct dwarf_package *package, uint64_t id, Dwarf_Die *split)
{
	uint32_t row = (uintptr_t)table_get(&package->rows, id);
	Dwarf_CU *skeleton = table_get(&package->skeletons, id);

	if (!row || !skeleton || (!table_get(&package->loaded, id) && !offer_unit(package, row)))
		return false;
	if (dwarf_cu_info(skeleton, NULL, NULL, NULL, split, NULL, NULL, NULL) || !split->addr) {
		table_remove(&package->rows, id);
		return false;
	}
	table_put(&package->loaded, id, dwarf_cu_getdwarf(split->cu));
	table_put(&packages, (uintptr_t)dwarf_cu_getdwarf(split->cu), package);
	return true;
}

bool dwarf_package_type(Dwarf_Attribute *reference, Dwarf_Die *type)
{
	struct dwarf_package *package =
		table_get(&packages, (uintptr_t)dwarf_cu_getdwarf(reference->cu));
	Dwarf_Attribute moved = *reference;
	uint64_t signature;
	uintptr_t home;
	Dwarf_Die unit;

	if (!package || reference->form != DW_FORM_ref_sig8)
		return false;
	memcpy(&signature, reference->valp, sizeof(signature));
	home = (uintptr_t)table_get(&package->homes, signature);
	if (!home || !dwarf_package_unit(package, id_at(&package->units, home - 1), &unit))
		return false;
	moved.cu = unit.cu;
	return dwarf_formref_die(&moved, type);
}
