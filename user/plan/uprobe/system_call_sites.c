#include "user/plan/uprobe/system_call_sites.h"

#include "arch/system_calls.h"
#include "user/plan/analysis/cfg.h"
#include "user/symbols/functions.h"

/* How many bytes before a call its number is looked for. */
#define NUMBER_REACH 64

struct search {
	struct module *module;
	call_choice *is_wanted;
	const void *context;
	index_vec functions;
	uint32_t wrapper; /* syscall(), or NO_FUNCTION */
};

static void add_function(struct search *search, uint64_t address)
{
	uint32_t function;

	module_load_functions(search->module, false);
	function = module_function_at(search->module, address);
	if (function != NO_FUNCTION &&
	    (!search->functions.count || *vec_last(&search->functions) != function))
		vec_push(&search->functions, function);
}

static bool has_wanted_number(const struct search *search, const uint8_t *from, const uint8_t *call)
{
	uint32_t number;

	for (; from < call; from++)
		if (arch_sets_call_number(from, call - from, &number) &&
		    search->is_wanted(search->context, number))
			return true;
	return false;
}

/* A match of bytes may be no instruction, so it only says which functions are worth decoding. */
static void scan_segment(struct search *search, const struct segment *segment)
{
	const uint8_t *start = search->module->image + segment->offset,
		      *end = start + segment->size;

	for (const uint8_t *call = start;
	     (call = find_code(call, end - call, arch_system_call, arch_system_call_length));
	     call++)
		if (has_wanted_number(search, call - MIN(NUMBER_REACH, call - start), call))
			add_function(search, segment->address + (call - start) - 1);
}

/* The call may lie outside the function: clone3's unwind entry ends just before it. */
static bool precedes_system_call(const struct module *module, const struct node *node)
{
	struct scanner next = module_code(module, node->insn.address + node->insn.length);

	return node->reachable && node->insn.kind == INSN_PLAIN &&
	       scan_left(&next) >= arch_system_call_length &&
	       !memcmp(next.at, arch_system_call, arch_system_call_length);
}

static bool falls_through(const struct cfg *cfg, size_t from)
{
	const struct node *node = &cfg->nodes.items[from];

	return node->reachable && node->next == from + 1 &&
	       (node->insn.kind == INSN_PLAIN || node->insn.kind == INSN_BRANCH);
}

static bool find_number(const struct module *module, const struct cfg *cfg, size_t at,
			uint32_t *number)
{
	do {
		const struct instruction *insn = &cfg->nodes.items[at].insn;

		if (insn->written >> arch_call_number_register & 1)
			return arch_sets_call_number(module_code(module, insn->address).at,
						     insn->length, number);
	} while (at && falls_through(cfg, --at));
	return false;
}

static void list_sites(const struct search *search, const struct cfg *cfg, uint32_t function,
		       site_vec *sites)
{
	for (size_t i = 0; !cfg->opaque && i < cfg->nodes.count; i++) {
		const struct instruction *insn = &cfg->nodes.items[i].insn;
		uint32_t number = ANY_SYSTEM_CALL;

		if (!precedes_system_call(search->module, &cfg->nodes.items[i]) ||
		    insn->probe == PROBE_REFUSED)
			continue;
		if (function == search->wrapper || (find_number(search->module, cfg, i, &number) &&
						    search->is_wanted(search->context, number)))
			vec_push(sites, { insn->address, .depth = number, .length = insn->length });
	}
}

void system_call_sites_find(struct module *module, const struct plan *plan, call_choice *is_wanted,
			    const void *context, site_vec *sites)
{
	struct search search = { module, is_wanted, context, .wrapper = NO_FUNCTION };
	struct cfg cfg = { 0 };
	struct call_graph blank;
	GElf_Sym symbol;

	vec_each(segment, &module->segments)
		if (segment->executable && !segment->writable)
			scan_segment(&search, segment);
	if (is_wanted(context, ANY_SYSTEM_CALL) && module_find_symbol(module, "syscall", &symbol)) {
		add_function(&search, symbol.st_value);
		search.wrapper = module_function_at(module, symbol.st_value);
	}
	if (!search.functions.count)
		return;
	call_graph_build_blank(module, &blank);
	vec_each(function, &search.functions) {
		if (plan && plan->functions[*function].problem)
			continue;
		cfg_build(module, &blank, *function, &cfg);
		list_sites(&search, &cfg, *function, sites);
	}
	cfg_free(&cfg);
	call_graph_free(&blank);
	vec_free(&search.functions);
}

bool system_call_site_behind(const struct module *module, const struct site *site,
			     struct site *behind)
{
	struct instruction insn;

	decode_instruction(module, site->address + site->length + arch_system_call_length, &insn);
	*behind = (struct site){ insn.address, .length = insn.length };
	return insn.probe != PROBE_REFUSED;
}
