#include "user/symbols/dwarf/debug_rust.h"

#define WORD sizeof(uint64_t)

/* Earlier releases of rustc do not say when they have dropped a function's result. */
#define FIRST_MINOR_WITH_NOCALL 65

static bool is_register(const Dwarf_Op *op, struct storage *storage)
{
	uint64_t reg = op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0;

	*storage = (struct storage){ reg };
	return reg < (op->atom == DW_OP_regx ? MOVE_REGISTERS : 32);
}

static bool read_frame_base(Dwarf_Die *function, struct storage *storage)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *base;
	size_t count;

	if (!dwarf_attr(function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation(&attribute, &base, &count) || !count)
		return false;
	if (base->atom != DW_OP_call_frame_cfa)
		return count == 1 && is_register(base, storage);
	*storage = (struct storage){ ORIGINS_FRAME,
				     .offset = count > 1 ? (int64_t)base[1].number : 0 };
	return count == 1 ||
	       (count == 3 && base[1].atom == DW_OP_consts && base[2].atom == DW_OP_plus);
}

static bool read_storage(Dwarf_Die *function, const Dwarf_Op *op, struct storage *storage)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*storage = (struct storage){ op->atom - DW_OP_breg0 };
	else if (op->atom != DW_OP_fbreg)
		return is_register(op, storage);
	else if (!read_frame_base(function, storage))
		return false;
	storage->in_memory = true;
	storage->offset += (int64_t)op->number;
	return true;
}

/* Of the value's bytes from `offset` on. A location may be made of pieces. */
static bool find_storage(Dwarf_Die *function, const Dwarf_Op *operations, size_t count,
			 uint64_t offset, struct storage *storage)
{
	size_t first = 0, end = 0;

	for (; end < count; end++) {
		if (operations[end].atom != DW_OP_piece)
			continue;
		if (offset < operations[end].number)
			break;
		offset -= operations[end].number;
		first = end + 1;
	}
	if (debug_is_converted_register(operations + first, end - first)) {
		*storage = (struct storage){ operations[first].atom - DW_OP_breg0 };
		return !offset;
	}
	if (end != first + 1 || !read_storage(function, &operations[first], storage))
		return false;
	storage->offset += (int64_t)offset;
	return storage->in_memory || !offset;
}

static uint64_t end_of_prologue(struct debug_function *function)
{
	Dwarf_Addr *addresses = NULL;
	uint64_t address = dwarf_entry_breakpoints(&function->entry, &addresses) > 0 ?
				   *addresses :
				   function->address;

	free(addresses);
	return address;
}

/*
 * A location for the whole function holds from the first store, or else from the end of the
 * prologue. Returns false if it is not known where the value there came from.
 */
static bool trace_back(struct debug_function *function, struct value_location where, bool is_listed,
		       struct place *place)
{
	const uint64_t bias = function->symbol->address - function->address;
	bool is_stored =
		!is_listed && where.storage.in_memory &&
		origins_find(function->module, function->symbol,
			     (struct value_location){ where.storage, 0, where.size }, place);

	if (place->is_known)
		return true;
	where.address = (is_listed ? where.address : end_of_prologue(function)) + bias;
	origins_find(function->module, function->symbol, where, place);
	return is_stored || place->is_known;
}

static bool is_constant(const Dwarf_Op *operations, size_t count)
{
	return count == 2 && operations[1].atom == DW_OP_stack_value &&
	       ((operations->atom >= DW_OP_lit0 && operations->atom <= DW_OP_lit31) ||
		operations->atom == DW_OP_constu || operations->atom == DW_OP_consts);
}

/*
 * Only a parameter's first location counts, since it may be assigned to later. Returns false if it
 * is passed but cannot be located; one that is not passed at all just gets no place.
 */
static bool find_place(struct debug_function *function, Dwarf_Die *entry, uint64_t offset,
		       uint32_t size, struct place *place)
{
	struct value_location where = { .size = size };
	Dwarf_Attribute location;
	Dwarf_Addr base, end;
	Dwarf_Op *operations;
	ptrdiff_t at = 0;
	size_t count;

	if (!entry || !dwarf_attr(entry, DW_AT_location, &location))
		return true;
	/* The second word of a pair may get its place a little later than the first. */
	for (int tries = 0; tries < 2; tries++) {
		at = dwarf_getlocations(&location, at, &base, &where.address, &end, &operations,
					&count);
		if (at <= 0 || !count)
			return false;
		if (find_storage(&function->entry, operations, count, offset, &where.storage))
			return trace_back(function, where, end != (Dwarf_Addr)-1, place);
		if (operations[count - 1].atom != DW_OP_piece)
			break;
	}
	return is_constant(operations, count);
}

void debug_rust_add_parameter(struct debug_function *function, Dwarf_Die *entry,
			      struct parameter parameter, parameter_vec *parameters)
{
	if (parameter.format == FORMAT_COUNTED_STRING)
		parameter.is_unlocated =
			!find_place(function, entry, 0, WORD, &parameter.place) ||
			!find_place(function, entry, WORD, WORD, &parameter.length);
	else if (parameter.format != 't')
		parameter.is_unlocated =
			!find_place(function, entry, 0, parameter.size, &parameter.place);
	vec_push(parameters, parameter);
}

/* The places of one kind that the parameters so far have used. */
struct progress {
	struct place *last;
	unsigned last_index, most;
};

/*
 * Parameters keep their order. A place that is shared or out of order comes of an assignment of one
 * to another, and it cannot be told which was which.
 */
static void check_place(struct progress *progress, struct place *place, unsigned index)
{
	if (index && index <= progress->last_index)
		progress->last->is_known = place->is_known = false;
	if (index > ++progress->most && place->source == READ_STACK)
		place->is_known = false;
	if (index > progress->last_index)
		*progress = (struct progress){ place, index, progress->most };
}

/* After an assignment, a parameter may seem to be where its unlocated neighbour was passed. */
static void doubt_neighbours(parameter_vec *parameters, const struct parameter *lost, int step)
{
	for (size_t i = lost - parameters->items + step; i < parameters->count; i += step) {
		struct parameter *other = &parameters->items[i];

		if (!other->place.is_known || (other->format == 'f') != (lost->format == 'f'))
			continue;
		if (other->format == lost->format && other->size == lost->size)
			other->place.is_known = false;
		return;
	}
}

/* A result may take the first place, and a structure two. */
void debug_rust_check_places(parameter_vec *parameters)
{
	struct progress integers = { .most = 1 }, reals = { 0 };

	vec_each(parameter, parameters) {
		struct place *place = &parameter->place, *length = &parameter->length;

		if (parameter->format == 't') {
			integers.most += 2;
			reals.most += 2;
		} else if (parameter->format == 'f' && place->source != READ_STACK) {
			check_place(&reals, place, arch_real_index(*place));
			integers.most += !place->is_known;
		} else {
			check_place(&integers, place, arch_integer_index(*place));
		}
		if (parameter->format == FORMAT_COUNTED_STRING)
			check_place(&integers, length, arch_integer_index(*length));
		/* What a reference points to may be passed in its stead. */
		if (parameter->format == 'p' && !place->is_known) {
			integers.most += 2;
			reals.most += 3;
		}
	}
	vec_each(parameter, parameters) {
		if (parameter->is_unlocated) {
			doubt_neighbours(parameters, parameter, -1);
			doubt_neighbours(parameters, parameter, 1);
		}
	}
}

/* A method takes its calling convention from its declaration, which the optimiser leaves as is. */
static bool may_have_no_result(struct debug_function *function)
{
	if (dwarf_hasattr_integrate(&function->entry, DW_AT_specification) ||
	    debug_number(&function->entry, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return true;
	return debug_rustc_minor_version(&function->entry) < FIRST_MINOR_WITH_NOCALL;
}

struct place debug_rust_result_place(struct debug_function *function,
				     const struct parameter *result)
{
	bool is_real = result->format == 'f';

	if (result->format == 't' ||
	    (may_have_no_result(function) &&
	     origins_result_may_be_dropped(function->calls, function->module, function->symbol,
					   is_real)))
		return (struct place){ 0 };
	return arch_result_place(is_real, result->size);
}
