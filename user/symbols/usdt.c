#include "user/symbols/usdt.h"

#include "user/base/text.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

/* A note has the base section's original address, which corrects for prelinking. */
static void add_site(struct module *module, struct scanner note, uint64_t base)
{
	struct usdt_site site = { scan_fixed(&note, 8) };
	uint64_t former_base = scan_fixed(&note, 8), shift = base ? base - former_base : 0;
	struct scanner code;

	site.address += shift;
	site.semaphore = scan_fixed(&note, 8);
	site.semaphore += site.semaphore ? shift : 0;
	site.provider = scan_text(&note);
	site.name = scan_text(&note);
	site.arguments = scan_text(&note);
	code = module_code(module, site.address);
	if (!note.overrun && site.address && scan_left(&code))
		vec_push(&module->usdt_sites, site);
}

void usdt_read_sites(struct module *module)
{
	GElf_Shdr header;
	uint64_t base = module_section(module, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Data *data = module_section_data(module, ".note.stapsdt", &header);
	size_t owner, contents;
	GElf_Nhdr note;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &owner, &contents));) {
		const char *bytes = data->d_buf;

		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			add_site(module, scanner_over(bytes + contents, note.n_descsz), base);
	}
	vec_sort_by_key(&module->usdt_sites);
}

char *usdt_event_name(const struct usdt_site *site)
{
	return text_make_printable(text_format("%s:%s", site->provider, site->name));
}
