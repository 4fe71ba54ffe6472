#include "user/symbols/dwarf/debug_sections.h"

#include "user/base/text.h"
#include "user/symbols/module.h"

#define COMPRESSION_ZSTD 2 /* newer than some releases of elf.h */

static struct section find(Elf *elf, const char *name)
{
	elf_each_section(section, elf)
		if (section.header.sh_type != SHT_NOBITS && !strcmp(section.name, name))
			return section;
	return (struct section){ 0 };
}

struct scanner debug_sections_bytes(Elf *elf, const char *name)
{
	struct section section = find(elf, name);
	bool is_unreadable =
		section.header.sh_flags & SHF_COMPRESSED && elf_compress(section.handle, 0, 0) < 0;
	Elf_Data *data = is_unreadable ? NULL : elf_getdata(section.handle, NULL);

	return data && data->d_buf ? scanner_over(data->d_buf, data->d_size) :
				     scanner_over(NULL, 0);
}

bool debug_sections_have_units(Elf *elf)
{
	return find(elf, ".debug_info").handle || find(elf, ".zdebug_info").handle;
}

char *debug_sections_compression_problem(Elf *elf)
{
	static const char *const needed[] = {
		".debug_info*", ".debug_abbrev*",   ".debug_str*",   ".debug_line*",  ".debug_addr",
		".debug_loc*",	".debug_rnglists*", ".debug_ranges", ".debug_types*", NULL
	};

	GElf_Chdr compression;

	elf_each_section(section, elf) {
		if (!text_in_list(section.name, needed) || section.header.sh_type == SHT_NOBITS ||
		    !(section.header.sh_flags & SHF_COMPRESSED) ||
		    elf_compress(section.handle, 0, 0) >= 0)
			continue;
		if (!gelf_getchdr(section.handle, &compression) ||
		    compression.ch_type == ELFCOMPRESS_ZLIB)
			return text_format("%.40s is damaged", section.name);
		return text_format("%.40s is compressed %s, which this libelf cannot undo; "
				   "use objcopy --decompress-debug-sections",
				   section.name,
				   compression.ch_type == COMPRESSION_ZSTD ? "with zstd" :
									     "in an unknown way");
	}
	return NULL;
}

byte_vec debug_sections_make_file(const struct debug_section *sections)
{
	Elf64_Ehdr head = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_REL,
			    .e_version = EV_CURRENT,
			    .e_ehsize = sizeof(head),
			    .e_shentsize = sizeof(Elf64_Shdr) };
	VEC(Elf64_Shdr) headers = { 0 };
	byte_vec file = { 0 }, names = { 0 };

	vec_append(&file, &head, sizeof(head));
	vec_push(&headers, { 0 });
	vec_push(&names, 0);
	for (const struct debug_section *section = sections; section->name; section++) {
		size_t size = scan_left(&section->bytes);

		if (!size)
			continue;
		vec_push(&headers,
			 { names.count, SHT_PROGBITS, .sh_offset = file.count, .sh_size = size });
		bytes_put_text(&names, section->name);
		vec_append(&file, section->bytes.at, size);
	}
	head.e_shstrndx = headers.count;
	vec_push(&headers, { 0, SHT_STRTAB, .sh_offset = file.count, .sh_size = names.count });
	vec_append(&file, names.items, names.count);
	while (file.count % _Alignof(Elf64_Shdr))
		vec_push(&file, 0);
	head.e_shoff = file.count;
	head.e_shnum = headers.count;
	vec_append(&file, headers.items, headers.count * sizeof(Elf64_Shdr));
	memcpy(file.items, &head, sizeof(head));
	vec_free(&headers);
	vec_free(&names);
	return file;
}
