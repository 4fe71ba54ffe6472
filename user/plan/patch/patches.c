#include "user/plan/patch/patches.h"

#include <unistd.h>

#include "arch/patching.h"

void patches_add_to_field(uint8_t *field, uint64_t amount)
{
	uint32_t value;

	memcpy(&value, field, sizeof(value));
	value += amount;
	memcpy(field, &value, sizeof(value));
}

void patches_begin(struct patches *patches, const struct module *module)
{
	uint64_t page = getpagesize();

	if (arch_guard_feature &&
	    module_gnu_property(module, arch_guard_property) & arch_guard_feature)
		patches->protection = arch_guard_protection;
	vec_each(segment, &module->segments) {
		uint64_t start = segment->address & -page;
		uint64_t end = (segment->address + segment->size + page - 1) & -page;

		if (segment->executable && !segment->writable && segment->size)
			vec_push(&patches->code, { start, end - start });
	}
	for (size_t i = 0; i < RUNTIME_ENTRIES; i++)
		bytes_put_fixed(&patches->area, 0, sizeof(uint64_t));
}

byte_vec patches_place(const struct patches *patches, const __u64 entries[RUNTIME_ENTRIES],
		       uint64_t address, uint64_t bias)
{
	uint64_t distance = address - bias;
	byte_vec bytes = { 0 };

	vec_append(&bytes, patches->area.items, patches->area.count);
	vec_append(&bytes, patches->list.items, patches->list.count);
	bytes_put_fixed(&bytes, 0, sizeof(struct patch_header));
	memcpy(bytes.items, entries, RUNTIME_ENTRIES * sizeof(*entries));
	vec_each(field, &patches->area_fields)
		patches_add_to_field(bytes.items + *field, -distance);
	vec_each(field, &patches->code_fields)
		arch_shift(bytes.items + *field, -distance);
	vec_each(field, &patches->list_fields)
		arch_shift(bytes.items + patches->area.count + *field, distance);
	vec_each(field, &patches->address_fields) {
		uint64_t value;

		memcpy(&value, bytes.items + *field, sizeof(value));
		value += bias;
		memcpy(bytes.items + *field, &value, sizeof(value));
	}
	return bytes;
}

uint64_t patches_reached_end(const struct patches *patches, const struct module *module)
{
	if (!BUILDS_ADDRESSES)
		return module->end;
	return vec_last(&patches->code)->start + vec_last(&patches->code)->size;
}

bool patches_find_origin(const struct patches *patches, uint64_t area, uint64_t bias,
			 uint64_t *address, uint64_t *sp)
{
	const struct origin *origin = *address - area < patches->description ?
					      vec_floor(&patches->origins, *address - area) :
					      vec_find(&patches->islands, *address - bias);

	if (!origin)
		return false;
	*address = bias + patches->code.items[0].start + origin->instruction;
	*sp += origin->growth;
	return true;
}

void patches_free(struct patches *patches)
{
	vec_free(&patches->code);
	vec_free(&patches->area);
	vec_free(&patches->list);
	vec_free(&patches->area_fields);
	vec_free(&patches->code_fields);
	vec_free(&patches->list_fields);
	vec_free(&patches->address_fields);
	vec_free(&patches->exits);
	vec_free(&patches->origins);
	vec_free(&patches->islands);
	vec_free(&patches->copies);
	vec_free(&patches->entries);
	vec_free(&patches->late_entries);
}
