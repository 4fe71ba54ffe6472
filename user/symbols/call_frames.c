#include "user/symbols/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "user/symbols/separate_files.h"

/* Bytes that know their own address, which encoded pointers may count from. */
struct located {
	struct scanner bytes;
	uint64_t displacement; /* from a byte's place in memory to its address in the module */
};

/* What a CIE says about the FDEs that refer to it. */
struct encodings {
	uint8_t code, exception_table;
	bool augmented, signal_frame;
};

static uint64_t scan_signed_number(struct scanner *bytes)
{
	const uint8_t *start = bytes->at;
	uint64_t value = scan_number(bytes);
	size_t bits = 7 * (bytes->at - start);

	return bits && bits < 64 && value >> (bits - 1) ? value | ~0ULL << bits : value;
}

static uint64_t scan_value(struct scanner *bytes, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return scan_number(bytes);
	case DW_EH_PE_sleb128:
		return scan_signed_number(bytes);
	case DW_EH_PE_udata2:
		return scan_fixed(bytes, 2);
	case DW_EH_PE_sdata2:
		return scan_signed(bytes, 2);
	case DW_EH_PE_udata4:
		return scan_fixed(bytes, 4);
	case DW_EH_PE_sdata4:
		return scan_signed(bytes, 4);
	default:
		return scan_fixed(bytes, 8);
	}
}

static uint64_t scan_pointer(struct located *from, uint8_t encoding)
{
	uint64_t here = (uintptr_t)from->bytes.at + from->displacement;
	uint64_t value = encoding == DW_EH_PE_omit ? 0 : scan_value(&from->bytes, encoding);

	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

static struct encodings read_encodings(const Dwarf_CIE *entry)
{
	struct scanner data = scanner_over(entry->augmentation_data, entry->augmentation_data_size);
	struct encodings encodings = { DW_EH_PE_absptr, DW_EH_PE_omit };

	for (const char *letter = entry->augmentation; *letter; letter++) {
		if (*letter == 'z')
			encodings.augmented = true;
		else if (*letter == 'R')
			encodings.code = scan_fixed(&data, 1);
		else if (*letter == 'L')
			encodings.exception_table = scan_fixed(&data, 1);
		else if (*letter == 'P')
			scan_value(&data, scan_fixed(&data, 1));
		else if (*letter == 'S')
			encodings.signal_frame = true;
	}
	return encodings;
}

static void add_description(struct located from, const struct encodings *encodings,
			    frame_description_vec *list)
{
	struct frame_description description = { scan_pointer(&from, encodings->code) };

	description.size = scan_value(&from.bytes, encodings->code);
	if (encodings->augmented && scan_number(&from.bytes))
		description.exception_table = scan_pointer(&from, encodings->exception_table);
	if (!from.bytes.overrun && description.size && !encodings->signal_frame)
		vec_push(list, description);
}

void call_frames_list(const struct module *module, frame_description_vec *list)
{
	GElf_Shdr header;
	Elf_Data *data = module_section_data(module, ".eh_frame", &header);
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off next, unused;

	if (!data || !data->d_buf)
		return;
	for (Dwarf_Off at = 0; !dwarf_next_cfi(module->image, data, true, at, &next, &entry);
	     at = next) {
		struct encodings encodings;

		if (dwarf_cfi_cie_p(&entry) ||
		    dwarf_next_cfi(module->image, data, true, entry.fde.CIE_pointer, &unused,
				   &common) ||
		    !dwarf_cfi_cie_p(&common))
			continue;
		encodings = read_encodings(&common.cie);
		add_description((struct located){ { entry.fde.start, entry.fde.end },
						  header.sh_addr - (uintptr_t)data->d_buf },
				&encodings, list);
	}
}

Dwarf_Frame *call_frames_rules(struct module *module, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!module->call_frames)
		module->call_frames = dwarf_getcfi_elf(module->elf);
	if (!module->call_frames || dwarf_cfi_addrframe(module->call_frames, address, &frame))
		return NULL;
	return frame;
}

Dwarf_Frame *call_frames_debug_rules(struct module *module, uint64_t address)
{
	Dwfl_Module *found = NULL;
	Dwarf_Frame *frame;
	GElf_Shdr header;
	Dwarf_Addr bias;

	if (!module->debug_frames.is_sought && (module_section(module, ".debug_frame", &header) ||
						module_section(module, ".zdebug_frame", &header)))
		module->debug_frames.session = separate_files_begin(module, &found);
	module->debug_frames.is_sought = true;
	if (found)
		module->debug_frames.rules = dwfl_module_dwarf_cfi(found, &bias);
	if (!module->debug_frames.rules ||
	    dwarf_cfi_addrframe(module->debug_frames.rules, address, &frame))
		return NULL;
	return frame;
}

/* Returns false if nothing describes the address. `atom` is 0 for a rule of several steps. */
static bool find_cfa_rule(struct module *module, uint64_t address, Dwarf_Op *found)
{
	Dwarf_Frame *frame = call_frames_rules(module, address);
	Dwarf_Op *rule;
	size_t length;
	bool is_found = frame && !dwarf_frame_cfa(frame, &rule, &length) && length;

	if (is_found)
		*found = length == 1 ? *rule : (Dwarf_Op){ 0 };
	free(frame);
	return is_found;
}

static bool counts_from_stack_pointer(const Dwarf_Op *rule)
{
	return rule->atom == DW_OP_bregx && rule->number == UNWIND_STACK_POINTER;
}

bool call_frames_inside_frame(struct module *module, uint64_t address)
{
	Dwarf_Op rule;

	return find_cfa_rule(module, address, &rule) &&
	       !(counts_from_stack_pointer(&rule) && rule.number2 == PUSHED_SLOT);
}

bool call_frames_omits_frame_pointer(struct module *module, uint64_t address)
{
	Dwarf_Op rule;

	return !HAS_LINK_REGISTER && find_cfa_rule(module, address, &rule) &&
	       counts_from_stack_pointer(&rule);
}

bool call_frames_is_frameless(struct module *module, uint64_t address)
{
	const struct segment *segment = module_segment(module, address);

	if (!segment || !call_frames_inside_frame(module, address))
		return true;
	/* Some compilers do not describe epilogues. */
	return HAS_LINK_REGISTER &&
	       arch_follows_epilogue(module_bytes(module, address).at, address - segment->address);
}

void call_frames_landing_pads(const struct module *module, const struct function *function,
			      const address_vec *tables, address_vec *pads)
{
	struct located table;
	size_t next;
	struct scanner sites;
	uint8_t encoding;
	uint64_t base, size;

	if (!function->exception_table)
		return;
	table.bytes = module_bytes(module, function->exception_table);
	next = vec_rank(tables, function->exception_table);
	if (next < tables->count &&
	    tables->items[next] - function->exception_table < scan_left(&table.bytes))
		table.bytes =
			scan_part(&table.bytes, tables->items[next] - function->exception_table);
	table.displacement = function->exception_table - (uintptr_t)table.bytes.at;
	base = scan_pointer(&table, scan_fixed(&table.bytes, 1)) ?: function->address;
	if (scan_fixed(&table.bytes, 1) != DW_EH_PE_omit)
		scan_number(&table.bytes); /* where the types are */
	encoding = scan_fixed(&table.bytes, 1);
	size = scan_number(&table.bytes);
	sites = scan_part(&table.bytes,
			  size < scan_left(&table.bytes) ? size : scan_left(&table.bytes));
	while (scan_left(&sites)) {
		uint64_t pad;

		scan_value(&sites, encoding); /* the start and length of the calls that it serves */
		scan_value(&sites, encoding);
		pad = scan_value(&sites, encoding);
		scan_number(&sites);
		if (pad && !sites.overrun)
			vec_push(pads, base + pad);
	}
}
