/* Parameter passing in the procedure call standard, AAPCS64. */
#include <ctype.h>

#include "arch/convention.h"

#define WORD 8
#define QUAD 16
#define REGISTER_COUNT 8 /* of either kind */
#define MOST_MEMBERS 4

/* A shape's two classes: the size that all its scalars have if they are real, and whether not. */
#define MEMBER_SIZE 0
#define IS_MIXED 1

static struct place general_place(unsigned position)
{
	return (struct place){ position < REGISTER_COUNT, READ_GENERAL, position };
}

static struct place vector_place(unsigned position, uint64_t size)
{
	return (struct place){ position<REGISTER_COUNT, size> WORD ? READ_EXTENDED : READ_VECTOR,
			       position };
}

struct place arch_integer_place(unsigned index)
{
	return index <= REGISTER_COUNT ? general_place(index - 1) :
					 arch_stack_place(index - REGISTER_COUNT);
}

struct place arch_real_place(unsigned index, unsigned size)
{
	if (index <= REGISTER_COUNT)
		return vector_place(index - 1, size);
	index -= REGISTER_COUNT;
	return arch_stack_place(size > WORD ? 2 * index - 1 : index);
}

unsigned arch_integer_index(struct place place)
{
	if (place.is_known && place.source == READ_STACK)
		return REGISTER_COUNT + place.index;
	return place.is_known && place.source == READ_GENERAL ? place.index + 1 : 0;
}

struct place arch_named_place(const char *name)
{
	int kind = tolower((unsigned char)*name);

	if (strlen(name) != strlen("x0") || !strchr("xwsdvq", kind))
		return (struct place){ 0 };
	if (kind == 'x' || kind == 'w')
		return general_place(name[1] - '0');
	return vector_place(name[1] - '0', kind == 'q' ? QUAD : WORD);
}

struct place arch_dwarf_place(unsigned number)
{
	return number < DWARF_FIRST_VECTOR ? general_place(number) :
					     vector_place(number - DWARF_FIRST_VECTOR, WORD);
}

struct place arch_result_place(bool is_real, unsigned size)
{
	return is_real ? vector_place(0, size) : general_place(0);
}

/* The later elements of an array may be added with a size of 1. */
void arch_shape_add(struct shape *shape, uint64_t offset __attribute__((unused)), uint64_t size,
		    enum scalar_kind kind)
{
	uint8_t *classes = shape->classes;

	if (kind == SCALAR_INTEGER || size > QUAD ||
	    (size > 1 && classes[MEMBER_SIZE] && classes[MEMBER_SIZE] != size))
		classes[IS_MIXED] = true;
	else if (size > 1)
		classes[MEMBER_SIZE] = size;
}

/* How many vector registers it takes: 0 unless it is real, or a few real numbers of one size. */
static unsigned count_members(const struct shape *shape)
{
	uint64_t size = shape->classes[MEMBER_SIZE];

	if (shape->classes[IS_MIXED] || !size || shape->size % size ||
	    shape->size / size > MOST_MEMBERS)
		return 0;
	return shape->size / size;
}

bool arch_returns_in_memory(const struct shape *shape)
{
	return shape->size > QUAD && !count_members(shape);
}

static struct place allocate_stack(struct allocation *allocation, uint64_t size, bool is_aligned)
{
	uint64_t skipped = allocation->slots + (is_aligned && allocation->slots % 2);

	allocation->slots = skipped + (size + WORD - 1) / WORD;
	return arch_stack_place(skipped + 1);
}

/* Once one argument of a kind has gone to the stack, the later ones follow it. */
static struct place allocate_general(struct allocation *allocation, uint64_t size, bool is_aligned)
{
	unsigned first = allocation->general + (is_aligned && allocation->general % 2);

	allocation->general = first + (size + WORD - 1) / WORD;
	return allocation->general <= REGISTER_COUNT ? general_place(first) :
						       allocate_stack(allocation, size, is_aligned);
}

struct place arch_allocate(struct allocation *allocation, const struct shape *shape)
{
	unsigned members = count_members(shape), first = allocation->vector;
	bool is_aligned = shape->alignment >= QUAD;

	if (!shape->size)
		return (struct place){ 0 };
	if (arch_returns_in_memory(shape)) { /* the caller passes the address of a copy */
		allocate_general(allocation, WORD, false);
		return (struct place){ 0 };
	}
	if (!members)
		return allocate_general(allocation, shape->size, is_aligned);
	allocation->vector += members;
	return allocation->vector <= REGISTER_COUNT ?
		       vector_place(first, shape->classes[MEMBER_SIZE]) :
		       allocate_stack(allocation, shape->size, is_aligned);
}
