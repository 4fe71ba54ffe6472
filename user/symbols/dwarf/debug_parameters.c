#include "user/symbols/dwarf/debug_parameters.h"

#include "user/symbols/dwarf/debug_rust.h"

#define MOST_PARAMETERS 255
#define FIRST_CLANG_WITH_NOCALL 15

/* Newer than some releases of dwarf.h. */
#define LANGUAGE_CXX17 0x2a
#define LANGUAGE_CXX20 0x2b
#define LANGUAGE_C17 0x2c

static const struct debug_type missing_type = { .shown = { 't', .size = 1 } };

struct formal {
	Dwarf_Die entry;
	const struct debug_type *type;
	struct place assigned; /* by the calling convention */
	struct place located; /* by DW_AT_location, at the first instruction */
	bool has_instance; /* the entry belongs to the function's code, and not to its origin */
	bool is_live; /* it has some location there */
	bool is_listed; /* that is from a list, so it is meant for that very instruction */
};

typedef VEC(struct formal) formal_vec;

static void add_formal(formal_vec *formals, Dwarf_Die *entry)
{
	if (dwarf_tag(entry) == DW_TAG_formal_parameter && formals->count < MOST_PARAMETERS)
		vec_push(formals, { *entry });
}

static formal_vec list_children(Dwarf_Die *function)
{
	formal_vec formals = { 0 };

	debug_each_child(child, function) {
		add_formal(&formals, child);
		if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack)
			debug_each_child(packed, child)
				add_formal(&formals, packed);
	}
	return formals;
}

static bool adopt(formal_vec *declared, Dwarf_Die *instance)
{
	const void *origin = debug_origin(instance).addr;

	vec_each(formal, declared) {
		if (formal->entry.addr != origin)
			continue;
		*formal = (struct formal){ *instance, .has_instance = true };
		return true;
	}
	return false;
}

/*
 * An instance may leave out or reorder the parameters of its origin. GCC's origin of a constructor
 * or destructor has artificial ones behind `this` that only some instances take.
 */
static formal_vec list_formals(Dwarf_Die *function)
{
	Dwarf_Die origin = debug_origin(function);
	formal_vec declared = list_children(&origin), instances = list_children(function);
	size_t kept = 0;

	vec_each(instance, &instances)
		if (!adopt(&declared, &instance->entry))
			vec_push(&declared, { instance->entry, .has_instance = true });
	vec_each(formal, &declared)
		if (formal->has_instance || !kept || !debug_flag(&formal->entry, DW_AT_artificial))
			declared.items[kept++] = *formal;
	declared.count = kept;
	vec_free(&instances);
	return declared;
}

static bool has_canonical_frame_base(Dwarf_Die *function)
{
	Dwarf_Attribute base;
	Dwarf_Op *operations;
	size_t count;

	return dwarf_attr(function, DW_AT_frame_base, &base) &&
	       !dwarf_getlocation(&base, &operations, &count) && count == 1 &&
	       operations->atom == DW_OP_call_frame_cfa;
}

static struct place place_of(Dwarf_Die *function, const struct formal *formal, const Dwarf_Op *op)
{
	bool is_based = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;

	if (formal->type->passing == PASSING_BY_ADDRESS)
		return is_based && !op->number ? arch_dwarf_place(op->atom - DW_OP_breg0) :
						 (struct place){ 0 };
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return arch_dwarf_place(op->atom - DW_OP_reg0);
	if (op->atom == DW_OP_regx)
		return arch_dwarf_place(op->number);
	if (op->atom == DW_OP_fbreg && has_canonical_frame_base(function))
		return arch_frame_place((int64_t)op->number);
	if (op->atom == DW_OP_breg0 + UNWIND_STACK_POINTER && formal->is_listed)
		return arch_entry_stack_place((int64_t)op->number);
	return (struct place){ 0 };
}

static void use_location(Dwarf_Die *function, struct formal *formal, const Dwarf_Op *operations,
			 size_t count)
{
	if (count == 1)
		formal->located = place_of(function, formal, operations);
	else if (formal->type->shown.size == 1 && debug_is_converted_register(operations, count))
		formal->located = arch_dwarf_place(operations->atom - DW_OP_breg0);
	formal->is_live = formal->located.is_known ||
			  (count && operations[count - 1].atom != DW_OP_stack_value);
}

/* An empty range counts: it has the value from before the statements that took no instruction. */
static void locate(struct debug_function *function, struct formal *formal)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute location;
	Dwarf_Op *operations;
	ptrdiff_t at = 0;
	size_t count;

	if (!formal->has_instance || !dwarf_attr(&formal->entry, DW_AT_location, &location))
		return;
	while ((at = dwarf_getlocations(&location, at, &base, &start, &end, &operations, &count)) >
	       0) {
		if (start != function->address &&
		    (start > function->address || end <= function->address))
			continue;
		formal->is_listed = end != (Dwarf_Addr)-1;
		use_location(&function->entry, formal, operations, count);
		return;
	}
}

static int language_of(Dwarf_Die *function)
{
	Dwarf_Die origin = debug_origin(function), unit;

	return dwarf_diecu(&origin, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
}

static bool is_c(int language)
{
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == LANGUAGE_C17;
}

/* A unit that dwz has split off names no language. */
static bool follows_convention(int language)
{
	return is_c(language) || language == DW_LANG_C_plus_plus ||
	       language == DW_LANG_C_plus_plus_03 || language == DW_LANG_C_plus_plus_11 ||
	       language == DW_LANG_C_plus_plus_14 || language == LANGUAGE_CXX17 ||
	       language == LANGUAGE_CXX20 || language < 0;
}

static bool is_same_place(struct place a, struct place b)
{
	return a.is_known && b.is_known && a.source == b.source && a.index == b.index;
}

static bool returns_in_memory(const struct debug_type *result)
{
	return result->passing == PASSING_BY_ADDRESS ||
	       (result->is_aggregate && arch_returns_in_memory(&result->shape));
}

/* Stops at the first type of which it is not known what it uses up. */
static void assign(formal_vec *formals, const struct debug_type *result)
{
	struct allocation allocation = { 0 };
	struct shape pointer = { sizeof(uint64_t), sizeof(uint64_t) };

	if (result && result->passing == PASSING_UNKNOWN)
		return;
	if (result && returns_in_memory(result))
		allocation.general = RESULT_POINTER_REGISTERS;
	arch_shape_add(&pointer, 0, pointer.size, SCALAR_INTEGER);
	vec_each(formal, formals) {
		const struct debug_type *type = formal->type;

		if (type->passing == PASSING_UNKNOWN)
			return;
		formal->assigned = arch_allocate(
			&allocation, type->passing == PASSING_BY_VALUE ? &type->shape : &pointer);
	}
}

static bool is_optimized_by_clang(Dwarf_Die *function)
{
	return debug_clang_version(function) && (debug_flag(function, DW_AT_call_all_calls) ||
						 debug_flag(function, DW_AT_GNU_all_call_sites));
}

/* A local function loses a result that no caller uses, and older releases do not say so. */
static bool may_have_no_result(Dwarf_Die *function)
{
	return is_optimized_by_clang(function) && !debug_flag(function, DW_AT_external) &&
	       debug_clang_version(function) < FIRST_CLANG_WITH_NOCALL;
}

/*
 * Clang's callers need not pass what the function ignores, and the parameters of a local function
 * may be replaced by what they point to. Either way the parameter is left without a location.
 */
static bool may_be_missing(Dwarf_Die *function, const struct formal *formal)
{
	bool is_empty = formal->type->shown.format == 't' && !formal->type->shown.size;

	return !formal->is_live && !is_empty && is_optimized_by_clang(function);
}

static bool locations_disagree(Dwarf_Die *function, const formal_vec *formals)
{
	bool is_exact = !debug_is_from_gcc(function);

	vec_each(formal, formals) {
		if (may_be_missing(function, formal) && !debug_flag(function, DW_AT_external))
			return true;
		if ((formal->is_listed || is_exact) && formal->located.is_known &&
		    formal->assigned.is_known && !is_same_place(formal->located, formal->assigned))
			return true;
	}
	return false;
}

static bool are_in_order(struct place first, struct place second)
{
	if (!first.is_known || !second.is_known || first.source != second.source)
		return true;
	return first.source == READ_GENERAL ?
		       arch_integer_index(first) < arch_integer_index(second) :
		       first.index < second.index;
}

/*
 * If a function begins with `a = b`, Clang locates `a` where `b` was passed. That shows as a place
 * that is shared or out of order, except on the stack, whose slots it describes in several ways.
 */
static struct place own_location(Dwarf_Die *function, const formal_vec *formals,
				 const struct formal *formal)
{
	bool is_doubted = !debug_is_from_gcc(function);

	if (is_doubted && formal->located.source == READ_STACK)
		return (struct place){ 0 };
	vec_each(other, formals) {
		const struct formal *first = other < formal ? other : formal;
		const struct formal *second = other < formal ? formal : other;

		if (other != formal &&
		    (is_doubted ? !are_in_order(first->located, second->located) :
				  is_same_place(first->located, second->located)))
			return (struct place){ 0 };
	}
	return formal->located;
}

static bool is_called_as_declared(struct debug_function *function)
{
	return !function->is_clone && follows_convention(language_of(&function->entry)) &&
	       debug_number(&function->entry, DW_AT_calling_convention, DW_CC_normal) ==
		       DW_CC_normal;
}

/* Without a prototype, a float is passed as a double. */
static bool promotes_floats(Dwarf_Die *function)
{
	return is_c(language_of(function)) && !debug_flag(function, DW_AT_prototyped);
}

static void add_parameters(Dwarf_Die *function, const formal_vec *formals, bool is_conventional,
			   parameter_vec *parameters)
{
	vec_each(formal, formals) {
		struct parameter parameter = formal->type->shown;

		if (!is_conventional || !formal->assigned.is_known)
			parameter.place = own_location(function, formals, formal);
		else if (!may_be_missing(function, formal))
			parameter.place = formal->assigned;
		if (parameter.format == 'f' && parameter.size == sizeof(float) &&
		    promotes_floats(function))
			parameter.size = sizeof(double);
		vec_push(parameters, parameter);
	}
}

static void read_rust(struct debug_types *types, struct debug_function *function,
		      struct signature *signature)
{
	const struct debug_type *result = debug_types_of(types, &function->entry);
	formal_vec formals = list_formals(&function->entry);

	vec_each(formal, &formals)
		debug_rust_add_parameter(
			function, formal->has_instance ? &formal->entry : NULL,
			(debug_types_of(types, &formal->entry) ?: &missing_type)->shown,
			&signature->parameters);
	debug_rust_check_places(&signature->parameters);
	vec_free(&formals);
	if (!result)
		return;
	signature->result = result->shown;
	/* A return is read with one register, which would leave out the length. */
	if (result->shown.format == FORMAT_COUNTED_STRING)
		signature->result.format = 't';
	signature->result.place = debug_rust_result_place(function, &signature->result);
}

static void read_conventional(struct debug_types *types, struct debug_function *function,
			      struct signature *signature)
{
	const struct debug_type *result = debug_types_of(types, &function->entry);
	formal_vec formals = list_formals(&function->entry);
	bool is_as_declared = is_called_as_declared(function);

	vec_each(formal, &formals) {
		formal->type = debug_types_of(types, &formal->entry) ?: &missing_type;
		locate(function, formal);
	}
	assign(&formals, result);
	add_parameters(&function->entry, &formals,
		       is_as_declared && !locations_disagree(&function->entry, &formals),
		       &signature->parameters);
	if (result)
		signature->result = result->shown;
	if (result && is_as_declared && !may_have_no_result(&function->entry))
		signature->result.place =
			arch_result_place(result->shown.format == 'f', result->shown.size);
	vec_free(&formals);
}

void debug_parameters_read(struct debug_types *types, struct debug_function *function,
			   struct signature *signature)
{
	if (debug_is_rust(&function->entry))
		read_rust(types, function, signature);
	else
		read_conventional(types, function, signature);
}
