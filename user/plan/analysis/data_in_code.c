#include "user/plan/analysis/data_in_code.h"

#include "user/base/text.h"
#include "user/plan/analysis/cfg.h"
#include "user/plan/analysis/known_functions.h"

/* How often an address is followed through a variable or a function's result. */
#define MOST_ROUNDS 3

/* Limits the instructions that are followed, for a file that is made to take long. */
#define STEPS_A_BYTE 2

/* In a larger function, an address that is left in the register for results is rarely one. */
#define LARGEST_GETTER 96

/* A longer read neither begins nor ends in a compiled function. */
#define LARGEST_TEMPLATE (16 << 10)

/* The slots of one table lie no further apart. */
#define LONGEST_ENTRY 64

/* An index may count from this far before its table. */
#define LARGEST_BIAS 1024

/* Code that no function covers, and that is this large, is a blob like V8's built-ins. */
#define SMALLEST_BLOB (64 << 10)

/* An address that was followed, and the function where that began. */
struct followed {
	uint64_t function, value;
	uint64_t origin; /* of a read: the address without any offset */
};

struct finder {
	struct graph_builder *builder;
	struct pointer_tracker tracker;
	VEC(struct followed) open_reads; /* with no known end */
	VEC(struct followed) ends;
	VEC(struct followed) results; /* that these functions return */
};

static void add_range(struct graph_builder *builder, uint64_t start, uint64_t end)
{
	struct range range = { MAX(start, builder->text.start), MIN(end, builder->text.end) };

	if (range.start < range.end)
		vec_push(&builder->call_graph->data, range);
}

static uint64_t start_of(const struct graph_builder *builder, uint32_t function)
{
	return function < builder->module->own_count ? function_of(builder, function)->address :
						       builder->text.end;
}

static uint64_t end_of(const struct graph_builder *builder, uint32_t function)
{
	return start_of(builder, function) + function_of(builder, function)->size;
}

static bool looks_like_table(const struct graph_builder *builder, uint32_t function)
{
	return function_of(builder, function)->described_after == NO_FUNCTION &&
	       !(facts_of(builder, function)->flags & FACT_CALLED);
}

/* With no size, a read ends with its function. But its index may count from before a table. */
static void add_open_range(struct graph_builder *builder, uint64_t start)
{
	const struct module *module = builder->module;
	uint32_t function = module_function_at(module, start),
		 next = module_function_rank(module, start);
	bool at_start = function != NO_FUNCTION && start_of(builder, function) == start;

	if (start < builder->text.start)
		return;
	for (uint32_t i = next;
	     !at_start && i < module->own_count && start_of(builder, i) - start <= LARGEST_BIAS;
	     i++)
		if (looks_like_table(builder, i) &&
		    !function_is_plumbing(function_of(builder, i))) {
			add_range(builder, start_of(builder, i), end_of(builder, i));
			break;
		}
	add_range(builder, start,
		  function == NO_FUNCTION ? start_of(builder, next) : end_of(builder, function));
}

/* A program that copies all its code and maps memory is moving it, which is seen at run time. */
static bool is_move_of_text(const struct graph_builder *builder, uint64_t start, uint64_t end)
{
	const struct module *module = builder->module;

	return start <= start_of(builder, MIN(1, module->own_count)) &&
	       end >= start + (builder->text.end - builder->text.start) / 4 * 3 &&
	       (module_imports_any(module, TEXT_LIST("mremap", "mmap", "mmap64", "madvise")) ||
		!module_interpreter(module));
}

static void add_read(struct graph_builder *builder, uint64_t start, uint64_t end)
{
	if (!is_move_of_text(builder, start, end))
		add_range(builder, start, end);
}

/* What is read through one entry of a table may be read through the others. */
static void add_table(struct graph_builder *builder, uint64_t place)
{
	const struct slot *slot = vec_find(&builder->slots, place);
	uint64_t end = UINT64_MAX;

	vec_each(name, &builder->data_refs)
		if (name->address > place + LONGEST_ENTRY && name->address < end)
			end = name->address;
	for (; slot && slot < vec_last(&builder->slots) && slot[1].place < end &&
	       slot[1].place - slot->place <= LONGEST_ENTRY;
	     slot++)
		add_open_range(builder, slot[1].value);
}

static bool is_in_compiled_function(const struct graph_builder *builder, uint64_t address)
{
	uint32_t function = module_function_at(builder->module, address);

	return function != NO_FUNCTION && !looks_like_table(builder, function);
}

/* A pointer to a C++ member is one more than an offset in a virtual table, if it is odd. */
static bool is_member_pointer(const struct finder *finder, const struct pointer_source *source)
{
	vec_each(read, &finder->tracker.reads)
		if (read->size == SIZE_UNKNOWN && read->address == source->value - 1)
			return is_in_compiled_function(finder->builder, source->value);
	return false;
}

static unsigned follow(struct finder *finder, const struct pointer_source *source)
{
	struct graph_builder *builder = finder->builder;
	unsigned uses = pointer_follow(&finder->tracker, source);
	uint32_t function;

	if (source->is_table || !(uses & ~USE_OTHER))
		return uses;
	if (uses & USE_READ && is_member_pointer(finder, source))
		return USE_OTHER;
	function = module_function_at(builder->module, source->at);
	vec_each(read, &finder->tracker.reads)
		if (read->size == SIZE_UNKNOWN)
			vec_push(&finder->open_reads, { function, read->address, source->value });
		else
			add_read(builder, read->address, read->address + read->size);
	if (uses & USE_READ && source->slot)
		add_table(builder, source->slot);
	if (uses & USE_MEASURED)
		vec_push(&finder->ends,
			 { function,
			   source->value + (uses & USE_READ ? 0 : finder->tracker.furthest) });
	if (uses & USE_RETURNED && function != NO_FUNCTION &&
	    function_of(builder, function)->size <= LARGEST_GETTER)
		vec_push(&finder->results, { function, source->value });
	return uses;
}

static void add_blob(struct graph_builder *builder, uint64_t address)
{
	uint64_t end = start_of(builder, module_function_rank(builder->module, address));

	if (end - address >= SMALLEST_BLOB && end != builder->text.end &&
	    module_function_at(builder->module, address) == NO_FUNCTION)
		add_range(builder, address, end);
}

/* A function whose address is only ever read from has no callers but the known ones. */
static void follow_code_refs(struct finder *finder)
{
	vec_each(name, &finder->builder->code_refs) {
		unsigned uses = follow(finder, &(struct pointer_source){ name->at, name->address,
									 .is_named = true });

		if (!uses || uses & (USE_OTHER | USE_RETURNED))
			graph_builder_note_pointer(finder->builder, name->address, true);
		if (uses & USE_RETURNED)
			add_blob(finder->builder, name->address);
	}
}

static void follow_tables(struct finder *finder)
{
	const slot_vec *slots = &finder->builder->slots;

	vec_each(name, &finder->builder->data_refs) {
		const struct slot *slot = vec_floor(slots, name->address + LONGEST_ENTRY / 2);

		if (slot && slot->place >= name->address)
			follow(finder,
			       &(struct pointer_source){ name->at, name->address, .is_named = true,
							 .is_table = true });
	}
	for (size_t i = 0; i < finder->tracker.loaded.count; i++)
		follow(finder, &finder->tracker.loaded.items[i]);
}

static void follow_loads(struct finder *finder, const slot_vec *slots)
{
	struct instruction insn;
	struct access access;

	for (size_t i = 0; slots->count && i < finder->builder->loads.count; i++) {
		const struct address_ref *load = &finder->builder->loads.items[i];
		const struct slot *slot = vec_find(slots, load->address);

		if (!slot)
			continue;
		decode_instruction(finder->builder->module, load->at, &insn);
		access = decode_access(finder->builder->module, &insn);
		if (access.kind == ACCESS_LOAD && access.to != NO_REGISTER)
			follow(finder,
			       &(struct pointer_source){ load->at + insn.length, slot->value,
							 .location = { .base = access.to } });
	}
}

static uint64_t return_address(const struct graph_builder *builder, const struct reference *call)
{
	return start_of(builder, call->from) + call->next;
}

static void follow_results(struct finder *finder)
{
	typeof(finder->results) results = finder->results;

	memset(&finder->results, 0, sizeof(finder->results));
	vec_sort_by_key(&results);
	for (size_t i = 0; results.count && i < finder->builder->references.count; i++) {
		const struct reference *reference = &finder->builder->references.items[i];

		if (reference->kind != EDGE_CALL)
			continue;
		for (size_t j = vec_rank(&results, reference->to);
		     j && results.items[j - 1].function == reference->to && finder->tracker.budget;
		     j--)
			follow(finder,
			       &(struct pointer_source){ return_address(finder->builder, reference),
							 results.items[j - 1].value,
							 .location = { .base = RESULT_REGISTER } });
	}
	vec_free(&results);
}

static void follow_stored(struct finder *finder)
{
	slot_vec stored = finder->tracker.stored;

	finder->tracker.stored = (slot_vec){ 0 };
	vec_sort_by_key(&stored);
	follow_loads(finder, &stored);
	vec_free(&stored);
}

/* A callee that reads behind its call resumes behind that data, whose length is unknown. */
static void follow_return_addresses(struct finder *finder)
{
	struct graph_builder *builder = finder->builder;
	bool any = false;

	vec_each(source, &builder->return_addresses) {
		struct facts *facts =
			facts_of(builder, module_function_at(builder->module, source->at));

		pointer_follow(&finder->tracker, source);
		vec_each(read, &finder->tracker.reads)
			if ((int64_t)read->address >= 0 && !(facts->flags & FACT_PLUMBING)) {
				facts->flags |= FACT_READS_BEHIND_CALL;
				any = true;
			}
	}
	for (size_t i = 0; any && i < builder->references.count; i++) {
		const struct reference *reference = &builder->references.items[i];

		if (reference->kind == EDGE_CALL &&
		    facts_of(builder, reference->to)->flags & FACT_READS_BEHIND_CALL)
			add_range(builder, return_address(builder, reference),
				  end_of(builder, reference->from));
	}
	finder->tracker.stored.count = 0;
}

static void add_direct_loads(struct graph_builder *builder)
{
	struct instruction insn;
	struct access access;

	vec_each(load, &builder->loads) {
		if (!is_in_text(builder, load->address))
			continue;
		decode_instruction(builder->module, load->at, &insn);
		access = decode_access(builder->module, &insn);
		if (!BUILDS_ADDRESSES &&
		    (access.base != NO_REGISTER || access.index != NO_REGISTER))
			add_open_range(builder, load->address);
		else
			add_range(builder, load->address, load->address + access.size);
	}
}

/* A read of unknown size ends at the next address that its function compares or subtracts. */
static void close_open_reads(struct finder *finder)
{
	vec_sort_by_key(&finder->ends);
	vec_each(read, &finder->open_reads) {
		uint64_t end = UINT64_MAX;

		for (size_t i = vec_rank(&finder->ends, read->function);
		     i && finder->ends.items[i - 1].function == read->function; i--)
			if (finder->ends.items[i - 1].value > read->value + 1)
				end = MIN(end, finder->ends.items[i - 1].value);
		if (end == UINT64_MAX || (end - read->value > LARGEST_TEMPLATE &&
					  (is_in_compiled_function(finder->builder, end) ||
					   is_in_compiled_function(finder->builder, read->origin))))
			add_open_range(finder->builder, read->value);
		else
			add_read(finder->builder, read->value, end);
	}
}

static bool is_named_by_code(const struct graph_builder *builder, uint64_t address)
{
	vec_each(name, &builder->code_refs)
		if (name->address == address)
			return true;
	vec_each(slot, &builder->slots)
		if (slot->value == address)
			return true;
	return false;
}

/* The linker defines these symbols only if they are used. Without symbols, their uses remain. */
static bool has_bounds(const struct graph_builder *builder, const GElf_Shdr *header,
		       const char *name)
{
	char *start = text_format("__start_%s", name);
	uint64_t address = 0;

	module_find_only_symbol(builder->module, start, &address);
	free(start);
	return address || (is_named_by_code(builder, header->sh_addr) &&
			   is_named_by_code(builder, header->sh_addr + header->sh_size));
}

static void add_declared(struct graph_builder *builder)
{
	const struct module *module = builder->module;

	elf_each_section(section, module->elf)
		if (section.header.sh_flags & SHF_EXECINSTR && *section.name &&
		    !strchr(section.name, '.') &&
		    has_bounds(builder, &section.header, section.name))
			add_read(builder, section.header.sh_addr,
				 section.header.sh_addr + section.header.sh_size);
	for (uint32_t i = 0; i < module->own_count; i++)
		if (function_has(function_of(builder, i), TRAIT_RUNS_AS_COPY))
			add_range(builder, start_of(builder, i), start_of(builder, i + 1));
}

void data_in_code_find(struct graph_builder *builder)
{
	struct finder finder = { builder,
				 { builder->module, builder->call_graph, &builder->slots,
				   STEPS_A_BYTE * MIN(builder->text.end - builder->text.start,
						      builder->module->size) +
					   (1 << 20) } };

	add_declared(builder);
	add_direct_loads(builder);
	follow_return_addresses(&finder);
	follow_code_refs(&finder);
	follow_loads(&finder, &builder->slots);
	follow_tables(&finder);
	for (int round = 0; round < MOST_ROUNDS; round++) {
		follow_stored(&finder);
		follow_results(&finder);
	}
	close_open_reads(&finder);
	pointer_tracker_free(&finder.tracker);
	vec_free(&finder.open_reads);
	vec_free(&finder.ends);
	vec_free(&finder.results);
}

/* A table or a template inside a function ends where the function's own code goes on. */
static void clip(struct graph_builder *builder, struct range *range, struct cfg *cfg,
		 uint32_t *loaded)
{
	uint32_t function = module_function_at(builder->module, range->start);
	const struct node *node;

	if (function == NO_FUNCTION || range->start == start_of(builder, function) ||
	    range->end != end_of(builder, function))
		return;
	if (*loaded != facts_of(builder, function)->owner)
		cfg_build(builder->module, builder->call_graph,
			  *loaded = facts_of(builder, function)->owner, cfg);
	node = vec_floor(&cfg->nodes, range->start);
	if (cfg->opaque || !node ||
	    (node->reachable && node->insn.address + node->insn.length > range->start))
		return;
	for (node++; node <= vec_last(&cfg->nodes) && node->insn.address < range->end; node++)
		if (node->reachable)
			range->end = node->insn.address;
}

void data_in_code_settle(struct graph_builder *builder)
{
	const struct module *module = builder->module;
	range_vec data = builder->call_graph->data;
	uint32_t loaded = NO_FUNCTION;
	struct cfg cfg = { 0 };

	vec_sort_by_key(&data);
	vec_each(range, &data)
		clip(builder, range, &cfg, &loaded);
	ranges_merge(&data);
	builder->call_graph->data = data;
	for (uint32_t i = 0; data.count && i < module->own_count; i++)
		if (ranges_touch(&data, start_of(builder, i), function_of(builder, i)->size))
			facts_of(builder, facts_of(builder, i)->owner)->flags |= FACT_HOLDS_DATA;
	cfg_free(&cfg);
}
