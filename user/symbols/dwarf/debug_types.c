#include "user/symbols/dwarf/debug_types.h"

#include "user/base/text.h"
#include "user/symbols/dwarf/debug_classes.h"

#define POINTER_SIZE sizeof(uint64_t)

struct scalar {
	uint8_t offset, size, kind;
};

/* A small type keeps its scalars, for the structures that it is a member of. */
struct known_type {
	struct debug_type type;
	VEC(struct scalar) scalars;
	bool holds_data;
};

static struct known_type *type_of(struct debug_types *types, Dwarf_Die *entry, unsigned depth);

static void add_scalar(struct known_type *known, uint64_t offset, uint64_t size,
		       enum scalar_kind kind)
{
	struct scalar scalar = { offset, size, kind };

	known->holds_data = true;
	if (offset >= LARGEST_IN_REGISTERS || size > LARGEST_IN_REGISTERS)
		return;
	vec_each(earlier, &known->scalars)
		if (!memcmp(earlier, &scalar, sizeof(scalar)))
			return;
	vec_push(&known->scalars, scalar);
	arch_shape_add(&known->type.shape, offset, size, kind);
}

/* Describes the type as `count` scalars in a row. */
static void set_scalars(struct known_type *known, char format, unsigned count, uint64_t size,
			enum scalar_kind kind)
{
	known->type.shown.format = format;
	known->type.shape.size = count * size;
	known->type.shape.alignment = size;
	known->type.passing =
		size && size <= LARGEST_IN_REGISTERS ? PASSING_BY_VALUE : PASSING_UNKNOWN;
	for (unsigned i = 0; i < count; i++)
		add_scalar(known, i * size, size, kind);
}

static void describe_real(struct known_type *known, Dwarf_Die *type, unsigned count)
{
	const char *name = dwarf_diename(type) ?: "";
	uint64_t size = known->type.shape.size / count;
	bool is_extended = size > sizeof(double) && !strstr(name, "128");
	bool is_shown =
		count == 1 && (is_extended || size == sizeof(float) || size == sizeof(double));

	set_scalars(known, is_shown ? 'f' : 't', count, size,
		    is_extended ? SCALAR_EXTENDED : SCALAR_REAL);
}

/* The formats are those that uftrace chooses, which has no sign for an int or a long. */
static void describe_integer(struct known_type *known, Dwarf_Die *type, bool is_unsigned)
{
	uint64_t size = known->type.shape.size;
	char format = is_unsigned && size < sizeof(int) ? 'u' : 'd';

	if (size > sizeof(uint64_t))
		format = 't';
	else if (!strcmp(dwarf_diename(type) ?: "", "char"))
		format = 'c';
	set_scalars(known, format, 1, size, SCALAR_INTEGER);
	known->type.shown.is_unsigned = is_unsigned;
}

static void describe_base(struct known_type *known, Dwarf_Die *type)
{
	uint64_t encoding = debug_number(type, DW_AT_encoding, 0);

	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
		describe_real(known, type, encoding == DW_ATE_float ? 1 : 2);
	else if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		describe_integer(known, type, false);
	else if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
		 encoding == DW_ATE_boolean || encoding == DW_ATE_UTF)
		describe_integer(known, type, true);
}

static void describe_pointer(struct known_type *known, Dwarf_Die *type)
{
	bool is_reference = dwarf_tag(type) != DW_TAG_pointer_type;
	char format = 'p';
	Dwarf_Die target;

	if (debug_type_of(type, &target)) {
		if (is_reference && debug_class_is_string(&target))
			format = 'S';
		else if (!is_reference && !strcmp(dwarf_diename(&target) ?: "", "char"))
			format = 's';
	}
	set_scalars(known, format, 1, POINTER_SIZE, SCALAR_INTEGER);
}

static void describe_member_pointer(struct known_type *known, Dwarf_Die *type)
{
	Dwarf_Die target;

	if (debug_type_of(type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type)
		set_scalars(known, 't', 2, POINTER_SIZE, SCALAR_INTEGER);
	else
		set_scalars(known, 'd', 1, POINTER_SIZE, SCALAR_INTEGER);
}

static void describe_enumeration(struct known_type *known, Dwarf_Die *type)
{
	VEC(struct enumerator) list = { 0 };
	uint64_t size = known->type.shape.size;

	if (!size || size > sizeof(uint64_t))
		return;
	set_scalars(known, 'e', 1, size, SCALAR_INTEGER);
	debug_each_child(member, type)
		if (dwarf_tag(member) == DW_TAG_enumerator && dwarf_diename(member))
			vec_push(&list, { debug_number(member, DW_AT_const_value, 0) &
						  UINT64_MAX >> (64 - 8 * size),
					  dwarf_diename(member) });
	vec_sort(&list, compare_enumerators);
	known->type.shown.enumeration = (struct enumeration){ list.items, list.count };
}

/* Merges a member's or an element's alignment and way of passing into the whole type. */
static void absorb(struct known_type *whole, const struct known_type *part)
{
	if (!part || part->type.passing == PASSING_UNKNOWN) {
		if (whole->type.passing != PASSING_BY_ADDRESS)
			whole->type.passing = PASSING_UNKNOWN;
		return;
	}
	if (part->type.passing == PASSING_BY_ADDRESS)
		whole->type.passing = PASSING_BY_ADDRESS;
	if (part->type.shape.alignment > whole->type.shape.alignment)
		whole->type.shape.alignment = part->type.shape.alignment;
	whole->holds_data |= part->holds_data;
}

static void add_scalars_of(struct known_type *whole, const struct known_type *part, uint64_t offset)
{
	if (!part || part == whole || offset >= LARGEST_IN_REGISTERS)
		return;
	vec_each(scalar, &part->scalars)
		add_scalar(whole, offset + scalar->offset, scalar->size, scalar->kind);
}

/* Where Clang asks that all of an array be aligned, GCC looks only at its first element. */
static void add_element(struct known_type *array, const struct known_type *element, uint64_t offset,
			bool may_be_unaligned)
{
	vec_each(scalar, &element->scalars)
		add_scalar(array, offset + scalar->offset, may_be_unaligned ? 1 : scalar->size,
			   scalar->kind);
}

static void describe_array(struct debug_types *types, struct known_type *known, Dwarf_Die *type,
			   unsigned depth)
{
	const struct known_type *element = type_of(types, type, depth + 1);
	uint64_t step = element && element != known ? element->type.shape.size : 0;
	Dwarf_Word size;

	if (dwarf_aggregate_size(type, &size))
		size = 0;
	if (debug_flag(type, DW_AT_GNU_vector)) {
		set_scalars(known, 't', 1, size,
			    size < sizeof(double) ? SCALAR_INTEGER : SCALAR_REAL);
		return;
	}
	known->type.shape.size = size;
	known->type.passing = PASSING_BY_VALUE;
	absorb(known, element);
	for (uint64_t at = 0; step && at < size && at < LARGEST_IN_REGISTERS; at += step)
		add_element(known, element, at, at && debug_is_from_gcc(type));
}

static void add_member(struct debug_types *types, struct known_type *known, Dwarf_Die *member,
		       unsigned depth)
{
	const struct known_type *part = type_of(types, member, depth + 1);
	uint64_t offset = debug_number(member, DW_AT_data_member_location, 0);
	uint64_t bits = debug_number(member, DW_AT_bit_size, 0);
	uint64_t first_bit = debug_number(member, DW_AT_data_bit_offset, 8 * offset);

	absorb(known, part);
	if (!bits) {
		add_scalars_of(known, part, offset);
		return;
	}
	add_scalar(known, first_bit / 8, 1, SCALAR_INTEGER);
	add_scalar(known, (first_bit + bits - 1) / 8, 1, SCALAR_INTEGER);
}

static void add_members(struct debug_types *types, struct known_type *known, Dwarf_Die *type,
			unsigned depth)
{
	struct shape *shape = &known->type.shape;

	debug_each_child(member, type) {
		int tag = dwarf_tag(member);

		if (tag == DW_TAG_inheritance ||
		    (tag == DW_TAG_member && !debug_flag(member, DW_AT_declaration)))
			add_member(types, known, member, depth);
	}
	if (shape->alignment && shape->size % shape->alignment)
		shape->alignment = 1; /* it is packed */
	shape->alignment = debug_number(type, DW_AT_alignment, shape->alignment);
}

static void describe_structure(struct debug_types *types, struct known_type *known, Dwarf_Die *type,
			       unsigned depth)
{
	uint64_t stated = debug_number(type, DW_AT_calling_convention, 0);

	known->type.is_aggregate = true;
	if (debug_class_is_string(type)) {
		known->type.shown.format = 'S';
		known->type.passing = PASSING_BY_ADDRESS;
	} else if (debug_flag(type, DW_AT_declaration)) {
		/* GCC leaves out only the classes whose virtual table is in another unit. */
		known->type.passing =
			debug_is_from_gcc(type) ? PASSING_BY_ADDRESS : PASSING_UNKNOWN;
		known->holds_data = true;
	} else if (dwarf_tag(type) == DW_TAG_union_type && dwarf_haschildren(type) <= 0 &&
		   known->type.shape.size == POINTER_SIZE) {
		/* GCC lists no members for a transparent union, as of socket addresses. */
		set_scalars(known, 'p', 1, POINTER_SIZE, SCALAR_INTEGER);
	} else if (stated ? stated == DW_CC_pass_by_reference : debug_class_needs_address(type)) {
		known->type.passing = PASSING_BY_ADDRESS;
		known->holds_data = known->type.shape.size > 1;
	} else {
		known->type.passing = PASSING_BY_VALUE;
		add_members(types, known, type, depth);
	}
}

static void describe(struct debug_types *types, struct known_type *known, Dwarf_Die *type,
		     unsigned depth)
{
	switch (dwarf_tag(type)) {
	case DW_TAG_base_type:
		describe_base(known, type);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		describe_pointer(known, type);
		break;
	case DW_TAG_unspecified_type: /* of nullptr, whose register is left as it was */
		if (!strcmp(dwarf_diename(type) ?: "", "decltype(nullptr)"))
			set_scalars(known, 't', 1, POINTER_SIZE, SCALAR_INTEGER);
		break;
	case DW_TAG_ptr_to_member_type:
		describe_member_pointer(known, type);
		break;
	case DW_TAG_enumeration_type:
		describe_enumeration(known, type);
		break;
	case DW_TAG_array_type:
		describe_array(types, known, type, depth);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		describe_structure(types, known, type, depth);
		break;
	default:
		break;
	}
}

static void finish_shown(struct known_type *known, Dwarf_Die *type)
{
	struct parameter *shown = &known->type.shown;
	const char *name = dwarf_diename(type);

	if (name && (shown->format == 't' || shown->format == 'e'))
		shown->type = text_copy_part(name, strcspn(name, "<"));
	if (shown->format == 't')
		shown->size = known->holds_data ? known->type.shape.size ?: 1 : 0;
	else if (shown->format != 'S')
		shown->size = known->type.shape.size;
}

/* A definition states the type that `auto` in its declaration came to, unless that is void. */
static bool is_deduced_void(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_unspecified_type &&
	       text_is_any(dwarf_diename(type) ?: "", "auto", "decltype(auto)", "void");
}

/* Corrects a type that was described as C's to what it is in Rust. */
static void restyle_for_rust(Dwarf_Die *type, struct parameter *shown)
{
	static const struct enumerator truths[] = { { 1, "true" }, { 0, "false" } };
	uint64_t encoding = debug_number(type, DW_AT_encoding, 0);
	const char *name = dwarf_diename(type) ?: "";

	if (!strcmp(name, "&str") || !strcmp(name, "&mut str"))
		shown->format = FORMAT_COUNTED_STRING;
	else if (shown->format == 't')
		shown->size = debug_number(type, DW_AT_byte_size, 0);
	else if (!shown->size)
		*shown = (struct parameter){ 't', .type = shown->type ?: text_copy(name) };
	else if (shown->format == 's')
		shown->format = 'p';
	else if (shown->format == 'c')
		shown->format = FORMAT_CODE_POINT;
	else if (shown->format == 'd')
		shown->format = shown->is_unsigned ? 'u' : 'i';
	if (encoding == DW_ATE_boolean) {
		shown->format = 'e';
		shown->enumeration = (struct enumeration){ duplicate(truths, sizeof(truths)),
							   ARRAY_SIZE(truths) };
	}
}

/* A type is entered before it is described, which ends the recursion if it contains itself. */
static struct known_type *type_of(struct debug_types *types, Dwarf_Die *entry, unsigned depth)
{
	struct known_type *known;
	Dwarf_Die type;

	if (depth > DEBUG_DEPTH_LIMIT || !debug_type_of(entry, &type) || is_deduced_void(&type))
		return NULL;
	known = table_get(&types->known, (uintptr_t)type.addr);
	if (known)
		return known;
	known = allocate(struct known_type);
	known->type.shown.format = 't';
	known->type.shape.size = debug_number(&type, DW_AT_byte_size, 0);
	table_put(&types->known, (uintptr_t)type.addr, known);
	describe(types, known, &type, depth);
	finish_shown(known, &type);
	if (debug_is_rust(&type))
		restyle_for_rust(&type, &known->type.shown);
	return known;
}

const struct debug_type *debug_types_of(struct debug_types *types, Dwarf_Die *entry)
{
	static const struct debug_type unreadable = { .shown = { 't', .size = 1 } };
	const struct known_type *known = type_of(types, entry, 0);
	Dwarf_Attribute reference;
	Dwarf_Die type;

	if (known)
		return &known->type;
	/* A type in a unit that is missing is not void: it may take a hidden argument. */
	return dwarf_attr_integrate(entry, DW_AT_type, &reference) &&
			       !debug_referent(&reference, &type) ?
		       &unreadable :
		       NULL;
}

static void release(void *item)
{
	struct known_type *known = item;

	free((void *)known->type.shown.type);
	free((void *)known->type.shown.enumeration.items);
	vec_free(&known->scalars);
	free(known);
}

void debug_types_free(struct debug_types *types)
{
	table_clear(&types->known, release);
}
