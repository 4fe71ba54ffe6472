#include "user/symbols/properties.h"

#define ALIGNMENT 8

static uint32_t find(struct scanner note, uint32_t type)
{
	scan_part(&note, sizeof(Elf64_Nhdr) + sizeof("GNU"));
	while (scan_left(&note)) {
		uint64_t kind = scan_fixed(&note, 4), size = scan_fixed(&note, 4);
		struct scanner data = scan_part(&note, (size + ALIGNMENT - 1) & -ALIGNMENT);

		if (note.overrun)
			break;
		if (kind == type)
			return scan_fixed(&data, 4);
	}
	return 0;
}

uint32_t properties_read(const struct module *module, uint32_t type)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		struct scanner bytes = module_bytes(module, header.p_vaddr);

		if (header.p_type == PT_GNU_PROPERTY)
			return find(scan_part(&bytes, header.p_filesz), type);
	}
	return 0;
}
