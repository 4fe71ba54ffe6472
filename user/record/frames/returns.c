#include "user/record/frames/returns.h"

static void read_code(struct return_place *place)
{
	const struct module *module = place->binary->module;
	const struct segment *segment = module_segment(module, place->address - 1);
	struct scanner code = module_code(module, place->address);

	place->signal_return = arch_is_signal_return(code.at, scan_left(&code));
	place->synthetic =
		!place->signal_return &&
		!(segment && arch_follows_call(module_bytes(module, place->address - 1).at + 1,
					       place->address - segment->address));
	place->caller = module_function_at(module, place->address - 1);
	if (place->caller != NO_FUNCTION && place->binary->plan)
		place->caller = place->binary->plan->functions[place->caller].owner;
}

struct return_place *returns_examine(struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = space_mapping(space, address);
	struct return_place *place = allocate(struct return_place);
	const struct return_point *point = NULL;

	*place = (struct return_place){ .covered_since = NEVER,
					.caller = NO_FUNCTION,
					.callee = NO_FUNCTION,
					.synthetic =
						!mapping && !space->selection->target.executable,
					.signal_return =
						address && address == space->signal_return };
	table_put(&space->places, address, place);
	if (!mapping || !mapping->binary)
		return place;
	place->binary = mapping->binary;
	place->address = address - mapping->bias;
	if (place->binary->plan)
		point = vec_find(&place->binary->plan->returns, place->address);
	if (!point) {
		read_code(place);
		return place;
	}
	place->caller = point->caller;
	place->callee = point->callee;
	place->depth = point->depth;
	place->implies_entry = point->flags & RETURN_IMPLIES_ENTRY;
	place->tried = point->flags & (RETURN_COVERED | RETURN_SHARED);
	if (point->flags & RETURN_COVERED)
		place->covered_since = 0;
	return place;
}

struct return_place *returns_watch(struct address_space *space, uint64_t address,
				   struct binary *binary, uint32_t function)
{
	struct return_place *place = returns_place(space, address);

	if (!place->tried) {
		place->tried = true;
		space->prober->cover(space, address);
	}
	if (place->covered_since == NEVER && function != NO_FUNCTION && !binary->plan->is_separable)
		space->prober->probe_exits(space, binary, function);
	return place;
}

void returns_forget(struct address_space *space)
{
	table_clear(&space->places, free);
	table_clear(&space->own_exits, NULL);
}
