#include "user/symbols/dwarf/code_places.h"

#include "user/base/text.h"
#include "user/symbols/dwarf/source_lines.h"
#include "user/symbols/functions.h"

struct code_places {
	struct module *module;
	struct source_lines *lines; /* or NULL */
	struct table known;
};

struct code_places *code_places_create(struct module *module, bool debug_files)
{
	struct code_places *places = allocate(struct code_places);
	GElf_Shdr header;

	module_load_functions(module, debug_files);
	places->module = module;
	if (debug_files || module_section(module, ".debug_line", &header))
		places->lines = source_lines_open(module);
	return places;
}

static void free_place(void *item)
{
	struct code_place *place = item;

	free(place->symbol);
	free(place->file);
	free(place);
}

void code_places_free(struct code_places *places)
{
	if (!places)
		return;
	table_clear(&places->known, free_place);
	source_lines_close(places->lines);
	free(places);
}

/* The module's functions may have been loaded without its debug file. */
static const char *find_symbol(struct code_places *places, uint64_t address, uint64_t *start)
{
	const struct module *module = places->module;
	uint32_t index = module_function_at(module, address);

	if (index == NO_FUNCTION || module->functions.items[index].flags & FUNCTION_UNNAMED)
		return places->lines ? source_lines_symbol(places->lines, address, start) : NULL;
	*start = module->functions.items[index].address;
	return module->functions.items[index].name;
}

const struct code_place *code_places_find(struct code_places *places, uint64_t address)
{
	struct code_place *place = table_get(&places->known, address);
	const char *symbol, *file;

	if (place)
		return place;
	place = allocate(struct code_place);
	symbol = find_symbol(places, address, &place->start);
	file = places->lines ? source_lines_find(places->lines, address, &place->line) : NULL;
	place->symbol = symbol ? text_copy_part(symbol, strcspn(symbol, "@")) : NULL;
	place->file = file ? text_copy(file) : NULL;
	table_put(&places->known, address, place);
	return place;
}
