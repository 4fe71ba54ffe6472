#include "user/symbols/dwarf/debug_sections.h"

#include "user/base/text.h"

#define COMPRESSION_ZSTD 2 /* newer than some releases of elf.h */

static const char *name_of(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(section, header) ||
	    header->sh_type == SHT_NOBITS)
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

static Elf_Scn *find(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (!strcmp(name_of(elf, section, header), name))
			break;
	return section;
}

struct scanner debug_sections_bytes(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = find(elf, name, &header);
	Elf_Data *data;

	if (!section || (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
		return (struct scanner){ 0 };
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? scanner_over(data->d_buf, data->d_size) :
				     (struct scanner){ 0 };
}

bool debug_sections_have_units(Elf *elf)
{
	GElf_Shdr header;

	return find(elf, ".debug_info", &header) || find(elf, ".zdebug_info", &header);
}

char *debug_sections_compression_problem(Elf *elf)
{
	static const char *const needed[] = {
		".debug_info*", ".debug_abbrev*",   ".debug_str*",   ".debug_line*",  ".debug_addr",
		".debug_loc*",	".debug_rnglists*", ".debug_ranges", ".debug_types*", NULL
	};
	GElf_Shdr header = { 0 };
	GElf_Chdr compression;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = name_of(elf, section, &header);

		if (!text_in_list(name, needed) || !(header.sh_flags & SHF_COMPRESSED) ||
		    elf_compress(section, 0, 0) >= 0)
			continue;
		if (!gelf_getchdr(section, &compression) || compression.ch_type == ELFCOMPRESS_ZLIB)
			return text_format("%.40s is damaged", name);
		return text_format("%.40s is compressed %s, which this libelf cannot undo; "
				   "use objcopy --decompress-debug-sections",
				   name,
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
