#include "user/plan/analysis/call_graph_build.h"

#include "arch/patching.h"
#include "user/base/progress.h"
#include "user/plan/analysis/data_in_code.h"
#include "user/plan/analysis/fragments.h"
#include "user/plan/analysis/known_functions.h"
#include "user/plan/analysis/split_stacks.h"
#include "user/plan/analysis/sweep.h"
#include "user/symbols/rseq.h"

/* Few numbers but round ones lie by chance in this much code. */
#define LARGEST_SMALL_TEXT (1 << 20)

static uint32_t find_destination(struct graph_builder *builder, struct instruction *insn)
{
	struct destination *known = &builder->destinations[insn->target / 8 % KNOWN_DESTINATIONS];
	uint32_t to;

	if (insn->flags & INSN_INDIRECT)
		return destination_of(builder->module, insn);
	if (known->target == insn->target && insn->target && insn->kind == INSN_CALL)
		return known->function;
	to = destination_of(builder->module, insn);
	see_through_thunk(builder->module, to, insn);
	if (!(insn->flags & INSN_ENTERS_THUNK)) {
		if (insn->kind == INSN_CALL)
			*known = (struct destination){ insn->target, to };
		return to;
	}
	if (to != NO_FUNCTION)
		facts_of(builder, to)->flags |= FACT_PLUMBING;
	return NO_FUNCTION;
}

static void note_transfer(struct graph_builder *builder, uint32_t from, struct instruction *insn)
{
	const struct module *module = builder->module;
	const struct function *function = &module->functions.items[from];
	bool direct = !(insn->flags & INSN_INDIRECT), call = insn->kind == INSN_CALL;
	bool inside = direct && insn->target - function->address < function->size;
	struct reference reference = { from, .target = insn->target,
				       .kind = call		       ? EDGE_CALL :
					       insn->kind == INSN_JUMP ? EDGE_JUMP :
									 EDGE_BRANCH,
				       .next = insn->address + insn->length - function->address };
	uint32_t *flags = &facts_of(builder, from)->flags;

	if (!call && insn->flags & INSN_NAMES_NUMBER && module->fixed_address)
		vec_push(&builder->data_refs, { insn->target, insn->address });
	if (inside && !call)
		return;
	reference.to = find_destination(builder, insn);
	if (insn->kind == INSN_RETURN) {
		*flags |= FACT_HAS_RETURN;
		return;
	}
	reference.to_start = reference.to != NO_FUNCTION;
	if (!reference.to_start && !(insn->flags & INSN_INDIRECT))
		reference.to = module_function_at(module, insn->target);
	else if (!reference.to_start && !call)
		*flags |= FACT_JUMPS_INDIRECTLY;
	if (reference.to != NO_FUNCTION)
		vec_push(&builder->references, reference);
	else if (!(insn->flags & INSN_TABLE_JUMP))
		*flags |= call ? FACT_CALLS_UNKNOWN : FACT_JUMPS_UNKNOWN;
	if (call && reference.to_start)
		facts_of(builder, reference.to)->flags |= FACT_CALLED;
	else if (inside)
		*flags |= FACT_IRREGULAR;
}

/*
 * In a file with a fixed address, a number may only look like a label. Bytes that no function
 * covers may only look like an instruction. Neither is taken for a read of a function's middle.
 */
static bool is_credible(const struct graph_builder *builder, uint32_t from, uint64_t address,
			bool is_number)
{
	uint32_t function = module_function_at(builder->module, address);

	if (from == NO_FUNCTION && is_number)
		return false;
	if (function == NO_FUNCTION || function_of(builder, function)->address == address)
		return true;
	return from != NO_FUNCTION &&
	       (!is_number || from == function ||
		function_of(builder, function)->described_after == NO_FUNCTION ||
		(builder->text.end - builder->text.start <= LARGEST_SMALL_TEXT &&
		 (address + 1) % 4096 > 2));
}

static void note_name(struct graph_builder *builder, uint32_t from, const struct instruction *insn)
{
	const struct module *module = builder->module;
	struct address_ref name = { insn->target, insn->address };
	uint64_t first = module->segments.items[0].address;
	uint32_t named;

	if (!is_in_text(builder, name.address)) {
		if (name.address == first) /* where a range of code may be said to begin */
			vec_push(&builder->code_refs, name);
		else if (name.address - first < module->end - first &&
			 !(insn->flags & INSN_NAMES_PAGE))
			vec_push(&builder->data_refs, name);
		return;
	}
	named = module_function_starting_at(module, name.address);
	if (named != NO_FUNCTION)
		facts_of(builder, named)->flags |= FACT_NAMED_BY_CODE;
	if (is_credible(builder, from, name.address, insn->flags & INSN_NAMES_NUMBER))
		vec_push(&builder->code_refs, name);
	else
		graph_builder_note_pointer(builder, name.address, true);
}

static void note_load(struct graph_builder *builder, uint32_t from, const struct instruction *insn)
{
	struct access access = { .displacement = (int64_t)insn->target };

	if (insn->flags & INSN_ABSOLUTE && !builder->module->fixed_address)
		return;
	if (insn->flags & INSN_ACCESSES_ELSEWHERE)
		access = decode_access(builder->module, insn);
	if (is_in_text(builder, access.displacement) ?
		    is_credible(builder, from, access.displacement, insn->flags & INSN_ABSOLUTE) :
		    insn->flags & INSN_READS_SLOT)
		vec_push(&builder->loads, { access.displacement, insn->address });
}

static void note_operand(struct graph_builder *builder, uint32_t from,
			 const struct instruction *insn)
{
	const struct module *module = builder->module;

	if (insn->flags & (INSN_ACCESSES_TARGET | INSN_ACCESSES_ELSEWHERE | INSN_READS_SLOT))
		note_load(builder, from, insn);
	if (insn->flags & INSN_NAMES_PAGE || module_takes_address(module, insn)) {
		note_name(builder, from, insn);
	} else if (insn->flags & INSN_READS_SLOT && from != NO_FUNCTION) {
		uint32_t import = module_import_at(module, insn->target);

		if (import != NO_FUNCTION)
			vec_push(&builder->references, { from, import, 0, EDGE_LOAD, true });
	}
}

/* What the straight code at a function's start has done so far. */
struct prologue {
	int64_t depth;
	bool has_frame_pointer;
};

/* Notes an instruction that loads its return address. Returns whether a later one still may. */
static bool note_return_address(struct graph_builder *builder, const struct sweep *sweep,
				const struct instruction *insn, struct prologue *prologue)
{
	struct access place;

	if (insn->kind != INSN_PLAIN)
		return insn->kind == INSN_BRANCH;
	if (arch_fetches_return_address(sweep->code + (insn->address - sweep->start), insn,
					prologue->depth, prologue->has_frame_pointer, &place)) {
		vec_push(&builder->return_addresses, { insn->address, .location = place });
		return false;
	}
	if (insn->written >> arch_frame_register & 1)
		prologue->has_frame_pointer = insn->flags & INSN_COPIES_STACK;
	prologue->depth += insn->stack_growth;
	return !(insn->flags & INSN_STACK_UNKNOWN) && prologue->depth >= 0 &&
	       !(insn->written & LINK_REGISTER_BIT);
}

/* Hand-written code may run off its end, through any padding, into the next function. */
static void note_falling_through(struct graph_builder *builder, uint32_t index)
{
	facts_of(builder, index)->flags |= FACT_JUMPS_UNKNOWN;
	if (index + 1 < builder->module->own_count)
		facts_of(builder, index + 1)->flags |= FACT_ADDRESS_TAKEN;
}

static void note_built_addresses(struct graph_builder *builder, const struct function *function)
{
	index_vec named = { 0 };

	page_offsets_list_functions(builder->module, function, &named);
	vec_each(index, &named)
		facts_of(builder, *index)->flags |= FACT_ADDRESS_TAKEN;
	vec_free(&named);
}

static void sweep_function(struct graph_builder *builder, uint32_t index)
{
	const struct function *function = &builder->module->functions.items[index];
	bool continues = true, calls = false, empty = true, is_early = true;
	struct instruction insn;
	struct sweep sweep;
	uint32_t flags = 0;
	struct prologue prologue = { 0 };

	for (sweep_begin(&sweep, builder->module, function); !sweep_is_done(&sweep);) {
		sweep_next(&sweep, &insn);
		if (insn.flags & INSN_PADDING)
			continue;
		empty = false;
		flags |= insn.flags;
		calls |= insn.kind == INSN_CALL;
		continues = insn.kind == INSN_PLAIN || insn.kind == INSN_BRANCH;
		is_early = is_early && note_return_address(builder, &sweep, &insn, &prologue);
		if (insn.kind == INSN_PLAIN || insn.kind == INSN_SLOW)
			note_operand(builder, index, &insn);
		else if (insn.kind == INSN_RETURN)
			facts_of(builder, index)->flags |= FACT_HAS_RETURN;
		else if (insn.kind == INSN_INVALID)
			facts_of(builder, index)->flags |= FACT_HAS_RETURN | FACT_IRREGULAR;
		else if (insn.kind >= INSN_CALL)
			note_transfer(builder, index, &insn);
	}
	if (flags & INSN_NAMES_PAGE && BUILDS_ADDRESSES)
		note_built_addresses(builder, function);
	if (empty && function->flags & FUNCTION_UNNAMED) /* an FDE that covers only padding */
		facts_of(builder, index)->flags |= FACT_FRAGMENT;
	else if (continues)
		note_falling_through(builder, index);
	/* Loading the stack pointer from a register is also how a variable-length array ends. */
	if (flags & INSN_FETCHES_STACK || (flags & INSN_LOADS_STACK && !calls))
		facts_of(builder, index)->flags |= FACT_SWITCHES_STACKS;
}

/* Code that no function covers gets no probes, but what it leads to can be reached. */
static void sweep_gap(struct graph_builder *builder, uint64_t start, uint64_t end)
{
	struct instruction insn;
	struct page_registers pages;

	pages.known = 0;
	for (uint64_t address = start; address < end; address += insn.length) {
		decode_instruction(builder->module, address, &insn);
		if (BUILDS_ADDRESSES)
			page_offsets_follow(&pages, &insn);
		if (insn.kind == INSN_PLAIN)
			note_operand(builder, NO_FUNCTION, &insn);
		else if (insn.kind >= INSN_CALL && insn.kind != INSN_RETURN &&
			 !(insn.flags & INSN_INDIRECT) &&
			 !rseq_can_redirect(builder->module, &insn))
			graph_builder_note_pointer(builder, insn.target, insn.kind != INSN_CALL);
		if (insn.kind == INSN_CALL &&
		    (insn.flags & INSN_INDIRECT ?
			     !(insn.flags & INSN_READS_SLOT) :
			     module_function_starting_at(builder->module, insn.target) !=
				     NO_FUNCTION))
			builder->call_graph->summary.calls_from_gaps++;
	}
}

static struct range find_text(const struct module *module)
{
	struct range text = { 0 };

	elf_each_section(section, module->elf)
		if (section.header.sh_flags & SHF_EXECINSTR &&
		    module_code(module, section.header.sh_addr).at)
			range_widen(&text, section.header.sh_addr, section.header.sh_size);
	return text;
}

static void sweep_gaps(struct graph_builder *builder)
{
	const struct module *module = builder->module;

	elf_each_section(section, module->elf) {
		struct scanner code = module_code(module, section.header.sh_addr);
		uint64_t at = section.header.sh_addr,
			 end = at + MIN(section.header.sh_size, scan_left(&code));

		if (!(section.header.sh_flags & SHF_EXECINSTR) || section_holds_stubs(&section))
			continue;
		for (uint32_t next = 0;
		     next < module->own_count && module->functions.items[next].address < end;
		     next++) {
			const struct function *function = &module->functions.items[next];

			if (function->address < at)
				continue;
			sweep_gap(builder, at, function->address);
			at = function->address + function->size;
		}
		sweep_gap(builder, at, end);
	}
}

/* Data may hide an instruction, so any byte may begin a call or a jump. */
static void doubt_callees(struct graph_builder *builder, uint32_t index)
{
	const struct function *function = function_of(builder, index);
	struct instruction insn;

	for (uint64_t at = function->address; at < function->address + function->size; at++) {
		decode_instruction(builder->module, at, &insn);
		if (insn.kind >= INSN_CALL && insn.kind != INSN_RETURN &&
		    !(insn.flags & INSN_INDIRECT) &&
		    (insn.kind == INSN_CALL || insn.target - function->address >= function->size))
			graph_builder_note_pointer(builder, insn.target, false);
	}
}

/* Irregular code may hide calls that get no probe, so its callees keep probes of their own. */
static void doubt_callers(struct graph_builder *builder)
{
	for (uint32_t i = 0; i < builder->module->own_count; i++)
		if (facts_of(builder, facts_of(builder, i)->owner)->flags &
		    (FACT_IRREGULAR | FACT_HOLDS_DATA | FACT_FRAGMENT | FACT_PLUMBING))
			doubt_callees(builder, i);
}

/* Turns references into edges between whole functions, each edge once, in the callers' order. */
static void collect_edges(struct graph_builder *builder)
{
	struct call_graph *call_graph = builder->call_graph;
	address_vec keys = { 0 };
	uint32_t next = 0;

	vec_each(reference, &builder->references) {
		uint32_t from = facts_of(builder, reference->from)->owner;
		const struct facts *to = facts_of(builder, reference->to);

		if (to->owner == from && reference->kind != EDGE_CALL)
			continue;
		if (reference->to_start && !(to->flags & FACT_FRAGMENT)) {
			vec_push(&keys,
				 (uint64_t)from << 32 | reference->to << 2 | reference->kind);
			continue;
		}
		vec_push(&call_graph->labels, reference->target);
		facts_of(builder, from)->flags |=
			reference->kind == EDGE_CALL ? FACT_CALLS_UNKNOWN : FACT_JUMPS_UNKNOWN;
	}
	vec_sort_by_key(&keys);
	vec_each(key, &keys) {
		for (; next <= *key >> 32; next++)
			call_graph->facts.items[next].first_edge = call_graph->edges.count;
		if (key == keys.items || *key != key[-1])
			vec_push(&call_graph->edges, { (uint32_t)*key >> 2, *key & 3 });
	}
	for (; next < call_graph->facts.count; next++)
		call_graph->facts.items[next].first_edge = call_graph->edges.count;
	vec_free(&keys);
}

static bool cannot_return(struct graph_builder *builder, uint32_t index)
{
	if (facts_of(builder, index)->flags &
	    (FACT_HAS_RETURN | FACT_JUMPS_UNKNOWN | FACT_FRAGMENT))
		return false;
	call_graph_each_edge(edge, builder->call_graph, index)
		if (edge_is_tail(edge) &&
		    !(facts_of(builder, edge->to)->flags & FACT_NEVER_RETURNS))
			return false;
	return true;
}

static void find_never_returning(struct graph_builder *builder)
{
	const struct module *module = builder->module;

	for (uint32_t i = module->own_count; i < module->functions.count; i++)
		if (function_never_returns(&module->functions.items[i]))
			facts_of(builder, i)->flags |= FACT_NEVER_RETURNS;
	/* Longer chains of tail calls stay unknown, which only costs a probe. */
	for (int round = 0; round < 3; round++)
		for (uint32_t i = 0; i < module->own_count; i++)
			if (cannot_return(builder, i))
				facts_of(builder, i)->flags |= FACT_NEVER_RETURNS;
}

/* Whether an address is just behind an endbr64. Patchable entries point there, but no jump does. */
static bool follows_entry_mark(const struct module *module, uint64_t address)
{
	uint32_t function = module_function_at(module, address);
	struct instruction first;

	if (function == NO_FUNCTION)
		return false;
	decode_instruction(module, module->functions.items[function].address, &first);
	return first.address + first.length == address && first.kind == INSN_PLAIN &&
	       arch_is_landing_mark(module_code(module, first.address).at, &first);
}

static void note_slots(struct graph_builder *builder)
{
	GElf_Shdr header;
	bool has_sleds = module_section(builder->module, "__patchable_function_entries", &header);

	relocations_code_pointers(builder->module, builder->text, &builder->slots);
	vec_sort_by_key(&builder->slots);
	vec_each(slot, &builder->slots)
		graph_builder_note_pointer(
			builder, slot->value,
			!has_sleds || !follows_entry_mark(builder->module, slot->value));
}

void call_graph_build(struct module *module, struct call_graph *call_graph)
{
	struct graph_builder builder = { module, call_graph, find_text(module) };

	call_graph_build_blank(module, call_graph);
	for (uint32_t i = 0; i < module->own_count; i++) {
		sweep_function(&builder, i);
		progress_advance(1);
	}
	sweep_gaps(&builder);
	note_slots(&builder);
	split_stacks_find(&builder);
	fragments_find(&builder);
	collect_edges(&builder);
	find_never_returning(&builder);
	data_in_code_find(&builder);
	vec_sort_by_key(&call_graph->labels);
	data_in_code_settle(&builder);
	doubt_callers(&builder);
	vec_free(&builder.slots);
	vec_free(&builder.references);
	vec_free(&builder.data_refs);
	vec_free(&builder.code_refs);
	vec_free(&builder.loads);
	vec_free(&builder.return_addresses);
}
