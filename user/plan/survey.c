#include "user/plan/survey.h"

#include "arch/patching.h"
#include "user/plan/names.h"
#include "user/plan/pages.h"
#include "user/symbols/call_frames.h"
#include "user/symbols/relocations.h"
#include "user/symbols/usdt.h"

/* A way from one stretch of code into another, before it is known which are parts. */
struct reference {
	uint32_t from, to;
	uint64_t target;
	enum edge_kind kind;
	bool to_start;
};

struct surveyor {
	struct module *module;
	struct survey *survey;
	VEC(struct reference) references;
};

static struct facts *facts_of(struct surveyor *surveyor, uint32_t function)
{
	return &surveyor->survey->facts.items[function];
}

static uint32_t function_starting_at(const struct module *module, uint64_t address)
{
	uint32_t function = module_function_at(module, address);

	if (function != NO_FUNCTION && module->functions.items[function].address != address)
		return NO_FUNCTION;
	return function;
}

uint32_t survey_destination(const struct module *module, const struct instruction *insn)
{
	uint32_t function;

	if (insn->flags & INSN_INDIRECT)
		return insn->flags & INSN_READS_SLOT ? module_import_at(module, insn->target) :
						       NO_FUNCTION;
	function = function_starting_at(module, insn->target);
	return function != NO_FUNCTION ? function : module_import_at(module, insn->target);
}

void survey_spare(const struct module *module, struct instruction *insn)
{
	if (insn->flags & INSN_PADDING && usdt_has_site(module, insn->address, insn->length)) {
		insn->flags &= ~INSN_PADDING;
		insn->probe = PROBE_REFUSED;
	}
	if (module->relocates_code && relocations_change_code(module, insn->address, insn->length))
		insn->probe = PROBE_REFUSED;
}

void survey_decode(const struct module *module, uint64_t address, struct instruction *insn)
{
	struct scanner code = module_code(module, address);

	if (scan_left(&code))
		arch_decode(code.at, scan_left(&code), address, insn);
	else
		*insn = (struct instruction){ address, .length = 1, .probe = PROBE_REFUSED };
	survey_spare(module, insn);
}

uint32_t survey_leading_data(const struct module *module, const struct instruction *first)
{
	const uint64_t most = 16, after = first->address + first->length;
	struct scanner code = module_code(module, after);

	if (first->kind != INSN_JUMP || first->flags & INSN_INDIRECT ||
	    first->target - after > most || first->target - after > scan_left(&code))
		return 0;
	return arch_is_prologue_data(code.at, first->target - after) ? first->target - after : 0;
}

static void note_pointer(struct surveyor *surveyor, uint64_t address, bool may_be_label)
{
	uint32_t function = module_function_at(surveyor->module, address);

	if (function == NO_FUNCTION)
		return;
	if (surveyor->module->functions.items[function].address == address)
		facts_of(surveyor, function)->flags |= FACT_ADDRESS_TAKEN;
	else if (may_be_label)
		vec_push(&surveyor->survey->labels, address);
}

/* A switch's table, of offsets or of addresses, may be all that leads into a function's cold part.
 */
static void note_table(struct surveyor *surveyor, uint32_t from, uint64_t table, size_t entry_size)
{
	const struct module *module = surveyor->module;
	const struct function *functions = module->functions.items;
	struct scanner entries = module_bytes(module, table);

	while (scan_left(&entries) >= entry_size) {
		uint64_t target = (entry_size == 4 ? table : 0) + scan_signed(&entries, entry_size);
		uint32_t to = module_function_at(module, target);
		uint32_t before = module_function_at(module, target - 1);

		if (to < from && functions[to].described_after == from)
			vec_push(&surveyor->references, { from, to, target, EDGE_BRANCH,
							  target == functions[to].address });
		else if (to != from &&
			 before != from && /* a case that cannot happen is at an end */
			 !(before < from && functions[before].described_after == from))
			return;
	}
}

static void note_transfer(struct surveyor *surveyor, uint32_t from, const struct instruction *insn)
{
	const struct module *module = surveyor->module;
	const struct function *function = &module->functions.items[from];
	bool direct = !(insn->flags & INSN_INDIRECT), call = insn->kind == INSN_CALL;
	struct reference reference = { from, .target = insn->target,
				       .kind = call		       ? EDGE_CALL :
					       insn->kind == INSN_JUMP ? EDGE_JUMP :
									 EDGE_BRANCH };

	if (!call && insn->flags & INSN_NAMES_NUMBER && module->fixed_address)
		note_table(surveyor, from, insn->target, sizeof(uint64_t));
	if (direct && !call && insn->target - function->address < function->size)
		return;
	reference.to = survey_destination(module, insn);
	reference.to_start = reference.to != NO_FUNCTION;
	if (!reference.to_start && direct)
		reference.to = module_function_at(module, insn->target);
	if (reference.to != NO_FUNCTION)
		vec_push(&surveyor->references, reference);
	else if (!(insn->flags & INSN_TABLE_JUMP))
		facts_of(surveyor, from)->flags |= call ? FACT_CALLS_UNKNOWN : FACT_JUMPS_UNKNOWN;
	if (call && reference.to_start)
		facts_of(surveyor, reference.to)->flags |= FACT_CALLED;
}

static void note_operand(struct surveyor *surveyor, uint32_t from, const struct instruction *insn)
{
	const struct module *module = surveyor->module;

	if (insn->flags & INSN_NAMES_ADDRESS ||
	    (insn->flags & INSN_NAMES_NUMBER && module->fixed_address)) {
		note_pointer(surveyor, insn->target, true);
		if (from != NO_FUNCTION && module_function_at(module, insn->target) == NO_FUNCTION)
			note_table(surveyor, from, insn->target, 4);
	} else if (insn->flags & INSN_READS_SLOT && from != NO_FUNCTION) {
		uint32_t import = module_import_at(module, insn->target);

		if (import != NO_FUNCTION)
			vec_push(&surveyor->references, { from, import, 0, EDGE_LOAD, true });
	}
}

/* Hand-written code may run off its end, through any padding, into the next function. */
static void note_falling_through(struct surveyor *surveyor, uint32_t index)
{
	facts_of(surveyor, index)->flags |= FACT_JUMPS_UNKNOWN;
	if (index + 1 < surveyor->module->own_count)
		facts_of(surveyor, index + 1)->flags |= FACT_ADDRESS_TAKEN;
}

static void note_built_addresses(struct surveyor *surveyor, const struct function *function)
{
	index_vec named = { 0 };

	pages_list_functions(surveyor->module, function, &named);
	vec_each(index, &named)
		facts_of(surveyor, *index)->flags |= FACT_ADDRESS_TAKEN;
	vec_free(&named);
}

static void sweep_function(struct surveyor *surveyor, uint32_t index)
{
	const struct function *function = &surveyor->module->functions.items[index];
	const uint8_t *code = module_code(surveyor->module, function->address).at;
	bool continues = true, calls = false, empty = true;
	struct instruction insn;
	struct pages pages;
	uint16_t flags = 0;

	pages.known = 0;
	for (uint32_t at = 0; at < function->size; at += insn.length) {
		arch_decode(code + at, function->size - at, function->address + at, &insn);
		at += at ? 0 : survey_leading_data(surveyor->module, &insn);
		if (insn.flags & INSN_PADDING)
			continue;
		if (BUILDS_ADDRESSES)
			pages_follow(&pages, &insn);
		empty = false;
		flags |= insn.flags;
		calls |= insn.kind == INSN_CALL;
		continues = insn.kind == INSN_PLAIN || insn.kind == INSN_BRANCH;
		if (insn.kind == INSN_PLAIN)
			note_operand(surveyor, index, &insn);
		else if (insn.kind == INSN_RETURN || insn.kind == INSN_INVALID)
			facts_of(surveyor, index)->flags |= FACT_HAS_RETURN;
		else if (insn.kind >= INSN_CALL)
			note_transfer(surveyor, index, &insn);
	}
	if (flags & INSN_NAMES_PAGE && BUILDS_ADDRESSES)
		note_built_addresses(surveyor, function);
	if (empty && function->flags & FUNCTION_UNNAMED) /* call-frame information for alignment */
		facts_of(surveyor, index)->flags |= FACT_PART;
	else if (continues)
		note_falling_through(surveyor, index);
	/* Loading the stack pointer from a register is also how a variable-length array ends. */
	if (flags & INSN_FETCHES_STACK || (flags & INSN_LOADS_STACK && !calls))
		facts_of(surveyor, index)->flags |= FACT_SWITCHES_STACKS;
}

/* Code that no function covers gets no probes, but what it leads to can be reached. */
static void sweep_gap(struct surveyor *surveyor, uint64_t start, uint64_t end)
{
	struct instruction insn;
	struct pages pages;

	pages.known = 0;
	for (uint64_t address = start; address < end; address += insn.length) {
		survey_decode(surveyor->module, address, &insn);
		if (BUILDS_ADDRESSES)
			pages_follow(&pages, &insn);
		if (insn.kind == INSN_PLAIN)
			note_operand(surveyor, NO_FUNCTION, &insn);
		else if (insn.kind >= INSN_CALL && insn.kind != INSN_RETURN &&
			 !(insn.flags & INSN_INDIRECT))
			note_pointer(surveyor, insn.target, insn.kind != INSN_CALL);
	}
}

static void sweep_gaps(struct surveyor *surveyor)
{
	const struct module *module = surveyor->module;
	uint32_t next = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section)); next = 0) {
		struct scanner code;
		uint64_t at, end;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
		    module_is_stub_section(module, &header))
			continue;
		code = module_code(module, header.sh_addr);
		at = header.sh_addr;
		end = at + (header.sh_size < scan_left(&code) ? header.sh_size : scan_left(&code));
		for (; next < module->own_count && module->functions.items[next].address < end;
		     next++) {
			const struct function *function = &module->functions.items[next];

			if (function->address < at)
				continue;
			sweep_gap(surveyor, at, function->address);
			at = function->address + function->size;
		}
		sweep_gap(surveyor, at, end);
	}
}

static bool may_be_part(struct surveyor *surveyor, uint32_t index)
{
	return surveyor->module->functions.items[index].flags &
		       (FUNCTION_UNNAMED | FUNCTION_COLD) &&
	       !(facts_of(surveyor, index)->flags & FACT_CALLED);
}

/*
 * A part is never called. Without a name to tell, it shows itself by starting inside a frame, or
 * by its ties to the function that the compiler described just before it.
 */
static void find_parts(struct surveyor *surveyor)
{
	struct module *module = surveyor->module;

	for (uint32_t i = 0; i < module->own_count; i++)
		if (may_be_part(surveyor, i) &&
		    (module->functions.items[i].flags & FUNCTION_COLD ||
		     call_frames_inside_frame(module, module->functions.items[i].address)))
			facts_of(surveyor, i)->flags |= FACT_PART;
	vec_each(reference, &surveyor->references) {
		const struct function *to = &module->functions.items[reference->to];

		if (to->described_after == reference->from &&
		    may_be_part(surveyor, reference->to) &&
		    (!reference->to_start ||
		     (reference->kind == EDGE_BRANCH &&
		      to->address < module->functions.items[reference->from].address)))
			facts_of(surveyor, reference->to)->flags |= FACT_PART;
	}
}

static void adopt(struct surveyor *surveyor, uint32_t owner, uint32_t index)
{
	struct facts *part = facts_of(surveyor, index);

	if (!(part->flags & FACT_PART) || part->owner != index || owner == NO_FUNCTION)
		return;
	owner = facts_of(surveyor, owner)->owner;
	if (facts_of(surveyor, owner)->flags & FACT_PART)
		return;
	part->owner = owner;
	part->next_part = facts_of(surveyor, owner)->next_part;
	facts_of(surveyor, owner)->next_part = index;
	facts_of(surveyor, owner)->flags |= part->flags & ~(FACT_PART | FACT_ADDRESS_TAKEN);
	if (part->flags & FACT_ADDRESS_TAKEN)
		vec_push(&surveyor->survey->labels,
			 surveyor->module->functions.items[index].address);
}

static void find_owners(struct surveyor *surveyor)
{
	vec_each(reference, &surveyor->references)
		if (reference->kind == EDGE_JUMP || reference->kind == EDGE_BRANCH)
			adopt(surveyor, reference->from, reference->to);
	for (uint32_t i = 0; i < surveyor->module->own_count; i++)
		adopt(surveyor, surveyor->module->functions.items[i].described_after, i);
}

/* Turns references into edges between whole functions, each edge once, in the callers' order. */
static void collect_edges(struct surveyor *surveyor)
{
	struct survey *survey = surveyor->survey;
	address_vec keys = { 0 };
	uint32_t next = 0;

	vec_each(reference, &surveyor->references) {
		uint32_t from = facts_of(surveyor, reference->from)->owner;
		const struct facts *to = facts_of(surveyor, reference->to);

		if (to->owner == from && reference->kind != EDGE_CALL)
			continue;
		if (reference->to_start && !(to->flags & FACT_PART)) {
			vec_push(&keys,
				 (uint64_t)from << 32 | reference->to << 2 | reference->kind);
			continue;
		}
		vec_push(&survey->labels, reference->target);
		facts_of(surveyor, from)->flags |=
			reference->kind == EDGE_CALL ? FACT_CALLS_UNKNOWN : FACT_JUMPS_UNKNOWN;
	}
	vec_sort_by_key(&keys);
	vec_each(key, &keys) {
		for (; next <= *key >> 32; next++)
			survey->facts.items[next].first_edge = survey->edges.count;
		if (key == keys.items || *key != key[-1])
			vec_push(&survey->edges, { (uint32_t)*key >> 2, *key & 3 });
	}
	for (; next < survey->facts.count; next++)
		survey->facts.items[next].first_edge = survey->edges.count;
	vec_free(&keys);
}

static bool cannot_return(struct surveyor *surveyor, uint32_t index)
{
	if (facts_of(surveyor, index)->flags & (FACT_HAS_RETURN | FACT_JUMPS_UNKNOWN | FACT_PART))
		return false;
	survey_each_edge(edge, surveyor->survey, index)
		if (edge_is_tail(edge) &&
		    !(facts_of(surveyor, edge->to)->flags & FACT_NEVER_RETURNS))
			return false;
	return true;
}

static void find_never_returning(struct surveyor *surveyor)
{
	const struct module *module = surveyor->module;

	for (uint32_t i = module->own_count; i < module->functions.count; i++)
		if (names_never_returns(&module->functions.items[i]))
			facts_of(surveyor, i)->flags |= FACT_NEVER_RETURNS;
	/* Longer chains of tail calls stay unknown, which only costs a probe. */
	for (int round = 0; round < 3; round++)
		for (uint32_t i = 0; i < module->own_count; i++)
			if (cannot_return(surveyor, i))
				facts_of(surveyor, i)->flags |= FACT_NEVER_RETURNS;
}

/* The list of patchable entries points there, though nothing jumps there. */
static bool follows_entry_mark(const struct module *module, uint64_t address)
{
	uint32_t function = module_function_at(module, address);
	struct instruction first;

	if (function == NO_FUNCTION)
		return false;
	survey_decode(module, module->functions.items[function].address, &first);
	return first.address + first.length == address && first.kind == INSN_PLAIN &&
	       arch_is_landing_mark(module_code(module, first.address).at, &first);
}

void survey_build_blank(const struct module *module, struct survey *survey)
{
	*survey = (struct survey){ 0 };
	for (uint32_t i = 0; i <= module->functions.count; i++)
		vec_push(&survey->facts, { .owner = i, .next_part = NO_FUNCTION });
}

void survey_build(struct module *module, struct survey *survey)
{
	struct surveyor surveyor = { module, survey };
	address_vec pointers = { 0 };
	GElf_Shdr header;
	bool has_sleds;

	survey_build_blank(module, survey);
	for (uint32_t i = 0; i < module->own_count; i++)
		sweep_function(&surveyor, i);
	sweep_gaps(&surveyor);
	relocations_code_pointers(module, &pointers);
	has_sleds = module_section(module, "__patchable_function_entries", &header);
	vec_each(pointer, &pointers)
		note_pointer(&surveyor, *pointer,
			     !has_sleds || !follows_entry_mark(module, *pointer));
	find_parts(&surveyor);
	find_owners(&surveyor);
	collect_edges(&surveyor);
	find_never_returning(&surveyor);
	vec_sort_by_key(&survey->labels);
	vec_free(&pointers);
	vec_free(&surveyor.references);
}

void survey_free(struct survey *survey)
{
	vec_free(&survey->facts);
	vec_free(&survey->edges);
	vec_free(&survey->labels);
}
