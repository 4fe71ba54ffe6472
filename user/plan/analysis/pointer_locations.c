#include "user/plan/analysis/pointer_locations.h"

#define LARGEST_FIELD 24

const struct location *path_location(const struct path *path, uint8_t reg, bool in_memory,
				     int64_t position)
{
	for (const struct location *location = path->locations;
	     location < path->locations + path->count; location++)
		if (location->reg == reg && location->in_memory == in_memory &&
		    (!in_memory || location->position == position))
			return location;
	return NULL;
}

const struct location *path_register(const struct path *path, uint8_t reg)
{
	return path_location(path, reg, false, 0);
}

void path_forget(struct path *path, const struct location *location)
{
	if (location)
		path->locations[location - path->locations] = path->locations[--path->count];
}

uint32_t path_registers(const struct path *path)
{
	uint32_t registers = 0;

	for (int i = 0; i < path->count; i++)
		registers |= path->locations[i].in_memory ? 0 : 1U << path->locations[i].reg;
	return registers;
}

void path_overwrite(struct path *path, uint32_t registers, int32_t stack_growth)
{
	for (int i = path->count; i--;) {
		struct location *location = &path->locations[i];

		if (location->in_memory && location->reg == arch_stack_register)
			location->position += stack_growth;
		else if (registers >> location->reg & 1)
			path_forget(path, location);
	}
}

bool path_is_on_stack(const struct path *path, const struct access *access)
{
	return (access->base == arch_stack_register || access->base == arch_frame_register) &&
	       access->index == NO_REGISTER && !path_register(path, access->base);
}

bool path_add_up(const struct path *path, const struct access *access, struct location *sum)
{
	const struct location *base = path_register(path, access->base);
	const struct location *held = base ?: path_register(path, access->index);

	if (!held)
		return false;
	*sum = *held;
	if (sum->is_indirect) {
		sum->field = (int32_t)(sum->field - (uint64_t)access->displacement);
		return true;
	}
	sum->offset = (int32_t)(sum->offset + (uint64_t)access->displacement);
	sum->varies |= (base ? access->index : access->base) != NO_REGISTER &&
		       access->kind != ACCESS_CHOICE;
	return true;
}

bool path_points_at_slot(const struct path *path, const struct access *access, struct location *sum)
{
	for (int field = 0; field <= LARGEST_FIELD; field += sizeof(uint64_t)) {
		const struct location *slot =
			path_location(path, access->base, true, access->displacement + field);

		if (slot && !slot->is_indirect) {
			*sum = (struct location){ .varies = slot->varies,
						  .is_indirect = true,
						  .offset = slot->offset,
						  .field = field };
			return true;
		}
	}
	return false;
}
