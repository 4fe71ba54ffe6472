#include "user/record/frames/address_space.h"

#include "user/symbols/data_symbols.h"
#include "user/symbols/dwarf/code_places.h"

bool areas_leave_trampoline(const area_vec *areas, uint64_t *address, uint64_t *sp)
{
	vec_each(area, areas)
		if (area->address && patches_find_origin(&area->binary->patches, area->address,
							 area->bias, address, sp))
			return true;
	return false;
}

const struct mapping *space_mapping(const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = vec_floor(&space->mappings, address);

	return mapping && address < mapping->end ? mapping : NULL;
}

uint64_t space_bias(const struct address_space *space, const struct binary *binary)
{
	vec_each(mapping, &space->mappings)
		if (mapping->binary == binary)
			return mapping->bias;
	return 0;
}

struct binary *space_code_at(const struct address_space *space, uint64_t *address)
{
	const struct mapping *mapping = space_mapping(space, *address);

	if (!mapping || !mapping->binary)
		return NULL;
	*address -= mapping->bias;
	return mapping->binary;
}

struct module *space_locate(void *space, uint64_t address, uint64_t *bias)
{
	const struct mapping *mapping = space_mapping(space, address);

	if (!mapping || !mapping->binary)
		return NULL;
	*bias = mapping->bias;
	return mapping->binary->module;
}

bool space_is_runtime(const struct address_space *space, uint64_t address)
{
	const struct binary *binary = space_code_at(space, &address);

	return binary && binary->is_runtime;
}

struct backtrace_frame space_name_code(const struct address_space *space, uint64_t address,
				       bool follows_call)
{
	uint64_t inside = address - follows_call;
	struct binary *binary = space_code_at(space, &inside);
	const struct code_place *place;

	if (!binary)
		return (struct backtrace_frame){ .offset = address };
	if (!binary->places)
		binary->places = code_places_create(binary->module,
						    filter_spec_actions(space->selection->filter) &
							    ACTION_BACKTRACE);
	place = code_places_find(binary->places, inside);
	return (struct backtrace_frame){ place->symbol, binary->module->name, place->file,
					 inside + follows_call - (place->symbol ? place->start : 0),
					 place->line };
}

struct module *space_module_at(const struct address_space *space, uint64_t *address)
{
	vec_each(mapping, &space->mappings) {
		struct module *module = mapping->binary ? mapping->binary->module : NULL;
		uint64_t own = *address - mapping->bias;

		if (module && own >= module->segments.items[0].address && own < module->end) {
			*address = own;
			return module;
		}
	}
	return NULL;
}

const char *space_name_data(const struct address_space *space, uint64_t address)
{
	struct module *module = space_module_at(space, &address);

	return module ? data_symbols_name(module, address) : NULL;
}

void space_free(struct address_space *space)
{
	vec_free(&space->mappings);
	vec_free(&space->areas);
	table_clear(&space->places, free);
	table_clear(&space->own_exits, NULL);
}
