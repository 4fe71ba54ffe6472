/* Parameter passing in the System V ABI for x86-64. */
#include <strings.h>

#include "arch/convention.h"

#define WORD 8
#define GENERAL_COUNT 6
#define VECTOR_COUNT 8

#define RAX 0

static const struct {
	const char *name;
	uint8_t number, dwarf_number;
} generals[GENERAL_COUNT] = {
	{ "rdi", 7, 5 }, { "rsi", 6, 4 }, { "rdx", 2, 1 },
	{ "rcx", 1, 2 }, { "r8", 8, 8 },  { "r9", 9, 9 },
};

/* The classes of the ABI's eightbytes. */
enum word_class {
	CLASS_NONE,
	CLASS_VECTOR_REST,
	CLASS_VECTOR,
	CLASS_EXTENDED,
	CLASS_INTEGER,
	CLASS_MEMORY,
};

static struct place general_place(unsigned position)
{
	return (struct place){ true, READ_GENERAL, generals[position].number };
}

static struct place vector_place(unsigned position)
{
	return (struct place){ position < VECTOR_COUNT, READ_VECTOR, position };
}

struct place arch_integer_place(unsigned index)
{
	return index <= GENERAL_COUNT ? general_place(index - 1) :
					arch_stack_place(index - GENERAL_COUNT);
}

struct place arch_real_place(unsigned index, unsigned size)
{
	if (size > WORD)
		return arch_stack_place(2 * index - 1);
	return index <= VECTOR_COUNT ? vector_place(index - 1) :
				       arch_stack_place(index - VECTOR_COUNT);
}

unsigned arch_integer_index(struct place place)
{
	if (place.is_known && place.source == READ_STACK)
		return GENERAL_COUNT + place.index;
	for (unsigned i = 0; place.is_known && i < GENERAL_COUNT; i++)
		if (place.source == READ_GENERAL && place.index == generals[i].number)
			return i + 1;
	return 0;
}

struct place arch_named_place(const char *name)
{
	for (unsigned i = 0; i < GENERAL_COUNT; i++)
		if (!strcasecmp(name, generals[i].name))
			return general_place(i);
	if (strlen(name) == strlen("xmm0") && !strncasecmp(name, "xmm", 3))
		return vector_place(name[3] - '0');
	return (struct place){ 0 };
}

struct place arch_dwarf_place(unsigned number)
{
	for (unsigned i = 0; i < GENERAL_COUNT; i++)
		if (number == generals[i].dwarf_number)
			return general_place(i);
	return vector_place(number - DWARF_FIRST_VECTOR);
}

struct place arch_result_place(bool is_real, unsigned size)
{
	if (!is_real)
		return (struct place){ true, READ_GENERAL, RAX };
	return size > WORD ? (struct place){ true, READ_EXTENDED } : vector_place(0);
}

static enum word_class merge_classes(enum word_class a, enum word_class b)
{
	enum word_class stronger = a > b ? a : b, weaker = a > b ? b : a;

	if (stronger == CLASS_EXTENDED && weaker != CLASS_EXTENDED && weaker != CLASS_NONE)
		return CLASS_MEMORY;
	return stronger;
}

void arch_shape_add(struct shape *shape, uint64_t offset, uint64_t size, enum scalar_kind kind)
{
	static const enum word_class classes[] = { [SCALAR_INTEGER] = CLASS_INTEGER,
						   [SCALAR_REAL] = CLASS_VECTOR,
						   [SCALAR_EXTENDED] = CLASS_EXTENDED };
	enum word_class class = classes[kind];

	if (!size || size > LARGEST_IN_REGISTERS || offset > LARGEST_IN_REGISTERS - size)
		return;
	if (offset % size)
		class = CLASS_MEMORY;
	shape->classes[offset / WORD] = merge_classes(shape->classes[offset / WORD], class);
	if (size > WORD)
		shape->classes[1] = merge_classes(
			shape->classes[1], class == CLASS_VECTOR ? CLASS_VECTOR_REST : class);
}

static unsigned count_class(const struct shape *shape, enum word_class class)
{
	return (shape->classes[0] == class) + (shape->classes[1] == class);
}

bool arch_returns_in_memory(const struct shape *shape)
{
	return shape->size > LARGEST_IN_REGISTERS || count_class(shape, CLASS_MEMORY) ||
	       count_class(shape, CLASS_EXTENDED) == 1;
}

static struct place allocate_stack(struct allocation *allocation, const struct shape *shape)
{
	uint64_t step = shape->alignment > WORD ? shape->alignment / WORD : 1;
	uint64_t skipped = (allocation->slots + step - 1) / step * step;

	allocation->slots = skipped + (shape->size + WORD - 1) / WORD;
	return arch_stack_place(skipped + 1);
}

struct place arch_allocate(struct allocation *allocation, const struct shape *shape)
{
	unsigned general = count_class(shape, CLASS_INTEGER);
	unsigned vector = count_class(shape, CLASS_VECTOR);
	struct place place = { 0 };

	/* The upper half of a vector needs a register of its own if the lower one is elsewhere. */
	vector += general && count_class(shape, CLASS_VECTOR_REST);
	if (arch_returns_in_memory(shape) || count_class(shape, CLASS_EXTENDED) ||
	    allocation->general + general > GENERAL_COUNT ||
	    allocation->vector + vector > VECTOR_COUNT)
		return allocate_stack(allocation, shape);
	if (shape->classes[0] == CLASS_INTEGER)
		place = general_place(allocation->general);
	else if (shape->classes[0] == CLASS_VECTOR)
		place = vector_place(allocation->vector);
	allocation->general += general;
	allocation->vector += vector;
	return place;
}
