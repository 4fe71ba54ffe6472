#include "user/symbols/providers.h"

#define VERSION_MASK 0x7fff

/* Fills a table from the index of a version to the name of its library. */
static void read_versions(const struct module *module, struct table *libraries)
{
	GElf_Shdr header;
	Elf_Data *data = module_section_data(module, ".gnu.version_r", &header);
	GElf_Verneed need;

	for (size_t at = 0; data && gelf_getverneed(data, at, &need); at += need.vn_next) {
		char *library = elf_strptr(module->elf, header.sh_link, need.vn_file);
		size_t next = at + need.vn_aux;
		GElf_Vernaux version;

		for (unsigned left = need.vn_cnt;
		     library && left && gelf_getvernaux(data, next, &version);
		     left--, next += version.vna_next)
			table_put(libraries, version.vna_other & VERSION_MASK, library);
		if (!need.vn_next)
			break;
	}
}

static bool has_versions(const struct table *libraries, const char *library)
{
	table_each(slot, libraries)
		if (!strcmp(slot->value, library))
			return true;
	return false;
}

static const char *only_unversioned(const struct module *module, const struct table *libraries)
{
	GElf_Shdr header;
	Elf_Data *data = module_section_data(module, ".dynamic", &header);
	const char *found = NULL;
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		const char *library =
			entry.d_tag == DT_NEEDED ?
				elf_strptr(module->elf, header.sh_link, entry.d_un.d_val) :
				NULL;

		if (!library || has_versions(libraries, library))
			continue;
		if (found)
			return NULL;
		found = library;
	}
	return found;
}

void providers_visit(const struct module *module, provider_visitor *visit, void *context)
{
	GElf_Shdr header;
	Elf_Data *versions = module_section_data(module, ".gnu.version", &header);

	struct table libraries = { 0 };
	const char *unversioned;

	read_versions(module, &libraries);
	unversioned = only_unversioned(module, &libraries);
	module_each_symbol(symbol, module, SHT_DYNSYM) {
		const char *name = module_symbol_name(module, &symbol), *library;
		GElf_Versym version = 0;

		gelf_getversym(versions, symbol.next - 1, &version);
		library = table_get(&libraries, version & VERSION_MASK) ?: unversioned;
		if (*name && library && symbol.entry.st_shndx == SHN_UNDEF)
			visit(context, name, library);
	}
	table_clear(&libraries, NULL);
}
