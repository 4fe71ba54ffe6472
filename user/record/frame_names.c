#include "user/record/frame_names.h"

#include "user/symbols/dwarf/code_places.h"

struct backtrace_frame frame_names_find(const struct process *process, uint64_t address,
					bool follows_call)
{
	const struct mapping *mapping = process_mapping(process, address - follows_call);
	struct binary *binary = mapping ? mapping->binary : NULL;
	const struct code_place *place;

	if (!binary)
		return (struct backtrace_frame){ .offset = address };
	if (!binary->places)
		binary->places = code_places_create(
			binary->module, filter_spec_actions(process->binaries->selection->filter) &
						ACTION_BACKTRACE);
	address -= mapping->bias;
	place = code_places_find(binary->places, address - follows_call);
	return (struct backtrace_frame){ place->symbol, binary->module->name, place->file,
					 address - (place->symbol ? place->start : 0),
					 place->line };
}
