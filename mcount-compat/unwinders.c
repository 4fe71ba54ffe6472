#include "mcount-compat/unwinders.h"

#include "arch/steps.h"
#include "mcount-compat/patches.h"
#include "mcount-compat/records.h"

/* The start of glibc's struct dl_find_object, and room for the rest. */
struct found_object {
	uint64_t flags, start, end, link_map;
	const struct frame_table *table;
	uint64_t reserved[9];
};

typedef int frame_visitor(void *context, void *argument);

/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*): the linker's names for the runtime's ends */
extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
	_etext[] __attribute__((visibility("hidden")));
/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*): and for its unwind information */
extern const struct frame_table __GNU_EH_FRAME_HDR __attribute__((visibility("hidden")));

static bool lists(const struct frame_table *table, uint64_t address)
{
	int64_t wanted = (int64_t)(address - (uintptr_t)table);

	for (uint32_t low = 0, high = table->count; low < high;) {
		uint32_t middle = (low + high) / 2;

		if (table->entries[middle].code == wanted)
			return true;
		if (table->entries[middle].code < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

/* NULL unless the address is in one of the area's trampolines, or is an island of its module. */
static const struct frame_table *table_for(const struct area *area, uint64_t address)
{
	const struct area_description *description = load(&area->description);
	const struct frame_table *islands;

	if (description && address - area->range.start < area->range.size)
		return (const void *)((const char *)description + description->trampolines);
	if (!description || address - area->code.start >= area->code.size)
		return NULL;
	islands = (const void *)((const char *)description + description->islands);
	return lists(islands, address) ? islands : NULL;
}

/*
 * Answers _dl_find_object() for a trampoline or the injected runtime: with the module's answer and
 * the area's table. The rest of the intercepted function is called for that. The program's own call
 * is then made to succeed, and to write elsewhere.
 */
static void find_object(struct saved_registers *registers, const uint64_t *sp)
{
	static struct found_object ignored;
	int (*find)(uint64_t, struct found_object *) = (void *)machine_reentry(sp);
	uint64_t *address = machine_argument(registers, 0), *room = machine_argument(registers, 1);
	struct found_object *found = (struct found_object *)*room;
	struct code_range own = { (uintptr_t)__ehdr_start,
				  (uintptr_t)_etext - (uintptr_t)__ehdr_start };
	bool is_unlisted = INJECTED && range_holds(own, *address);
	const struct area *area;

	thread.at_own_frame = range_holds(own, *address);
	for (size_t i = 0; (area = patches_area(i)); i++) {
		const struct frame_table *table =
			is_unlisted ? &__GNU_EH_FRAME_HDR : table_for(area, *address);
		struct code_range range = is_unlisted ? own : area->range;

		if (!table || find(area->code.start, found))
			continue;
		found->start = range.start;
		found->end = range_end(range);
		found->table = table;
		*address = area->code.start;
		*room = (uintptr_t)&ignored;
		thread.at_own_frame = true;
		return;
	}
}

/* Each filter stands in for one of the program's visitors. An entry, once set, never changes. */
#define EACH_OF_EIGHT(what, tens)                                                           \
	what(tens##0) what(tens##1) what(tens##2) what(tens##3) what(tens##4) what(tens##5) \
		what(tens##6) what(tens##7)
#define EACH_FILTER(what) EACH_OF_EIGHT(what, 00) EACH_OF_EIGHT(what, 01) EACH_OF_EIGHT(what, 02)
#define FILTER_COUNT 24

static frame_visitor *visitors[FILTER_COUNT];

/* An unwinder looks each frame up just before it has it visited. */
static __attribute__((noinline)) int filter(void *context, void *argument, int number)
{
	if (!thread.at_own_frame)
		return visitors[number](context, argument);
	thread.at_own_frame = false;
	return 0;
}

#define DEFINE_FILTER(number)                                     \
	static int filter_##number(void *context, void *argument) \
	{                                                         \
		return filter(context, argument, number);         \
	}
#define LIST_FILTER(number) filter_##number,

EACH_FILTER(DEFINE_FILTER)

static void filter_walk(uint64_t *visitor)
{
	static frame_visitor *const filters[FILTER_COUNT] = { EACH_FILTER(LIST_FILTER) };

	thread.at_own_frame = false;
	for (size_t i = 0; i < FILTER_COUNT && *visitor; i++) {
		if (!load(&visitors[i]))
			replace(&visitors[i], NULL, (frame_visitor *)*visitor);
		if ((uintptr_t)load(&visitors[i]) == *visitor) {
			*visitor = (uintptr_t)filters[i];
			return;
		}
	}
}

static void record_step(struct saved_registers *registers, const uint64_t *sp, enum intercept step)
{
	struct step_value place = step_value_of(step);
	uint64_t value = *machine_argument(registers, place.argument);

	if (place.in_memory)
		value = *(const uint64_t *)(value + place.offset);
	records_put(HOOK_STEP_VALUE, 0, 0, &value);
	records_put(HOOK_STEP, PLACE(sp), step, sp);
}

void unwinders_intercept(struct saved_registers *registers, uint64_t *sp, enum intercept kind)
{
	if (kind == INTERCEPT_FIND_OBJECT)
		find_object(registers, sp);
	else if (kind == INTERCEPT_WALK)
		filter_walk(machine_argument(registers, 0));
	else
		record_step(registers, sp, kind);
}
