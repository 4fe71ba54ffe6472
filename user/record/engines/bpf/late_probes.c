#include "user/record/engines/bpf/late_probes.h"

#include "user/base/clock.h"
#include "user/plan/uprobe/late_exits.h"
#include "user/record/host/memory_map.h"
#include "user/symbols/functions.h"

static void read_code(struct return_place *place)
{
	const struct module *module = place->binary->module;
	const struct segment *segment = module_segment(module, place->address - 1);
	struct scanner code = module_code(module, place->address);

	place->signal_return = arch_is_signal_return(code.at, scan_left(&code));
	place->fabricated =
		!place->signal_return &&
		!(segment && arch_follows_call(module_bytes(module, place->address - 1).at + 1,
					       place->address - segment->address));
	place->caller = module_function_at(module, place->address - 1);
	if (place->caller != NO_FUNCTION && place->binary->plan)
		place->caller = place->binary->plan->functions[place->caller].owner;
}

struct return_place *returns_examine(struct process *process, uint64_t address)
{
	const struct mapping *mapping = process_mapping(process, address);
	struct return_place *place = allocate(struct return_place);
	const struct return_point *point = NULL;

	*place = (struct return_place){
		.covered_since = NEVER,
		.caller = NO_FUNCTION,
		.callee = NO_FUNCTION,
		.fabricated = !mapping && !process->binaries->selection->target.executable,
		.signal_return = address && address == process->signal_return
	};
	table_put(&process->places, address, place);
	if (!mapping || !mapping->binary)
		return place;
	place->binary = mapping->binary;
	place->address = address - mapping->bias;
	if (place->binary->plan)
		point = vec_find(&place->binary->plan->returns, place->address);
	if (!point) {
		read_code(place);
		return place;
	}
	place->caller = point->caller;
	place->callee = point->callee;
	place->depth = point->depth;
	place->implies_entry = point->flags & RETURN_IMPLIES_ENTRY;
	place->tried = point->flags & (RETURN_COVERED | RETURN_SHARED);
	if (point->flags & RETURN_COVERED)
		place->covered_since = 0;
	return place;
}

/* A number that no call pushed is surely an instruction's address only if a function starts there.
 */
static bool is_instruction(const struct return_place *place)
{
	struct module *module = place->binary->module;
	uint32_t function;

	if (!place->fabricated)
		return true;
	module_load_functions(module, false);
	function = module_function_at(module, place->address);
	return function != NO_FUNCTION &&
	       place->address - module->functions.items[function].address <= 1;
}

static void cover(struct process *process, struct return_place *place)
{
	struct attachment *attachment;
	struct site site;

	place->tried = true;
	if (!place->binary || !is_instruction(place) ||
	    !late_exit_after(place->binary->module, place->address, process->binaries->late_results,
			     &site) ||
	    plan_holds_data(place->binary->plan, &site) ||
	    table_get(&place->binary->withdrawn, site.address))
		return;
	attachment = process_attachment(process, place->binary);
	binaries_add_late(process->binaries, place->binary, &site);
	if (!attachment)
		return;
	if (attachment->extras == place->binary->extras.count)
		place->covered_since = 0;
	else if (!process->leaderless && !attachment_add_extras(attachment))
		place->covered_since = clock_now();
	else
		return;
	place->witness = site.address;
}

/* Where an import's slot leads. Before lazy binding, that is no function. */
static const struct mapping *resolve_import(struct process *process, const struct binary *binary,
					    const struct function *import, uint64_t *address)
{
	const struct mapping *mapping;

	if (!memory_map_peek(process->visible_id, import->slot + process_bias(process, binary),
			     address, sizeof(*address)))
		return NULL;
	mapping = process_mapping(process, *address);
	if (!mapping || !mapping->binary)
		return NULL;
	*address -= mapping->bias;
	return mapping;
}

static void probe_own_exits(struct process *process, struct binary *binary, uint32_t index)
{
	const struct function *function = &binary->module->functions.items[index];
	uint32_t number = binary->first_function + index;
	uint64_t address = function->address;
	uint16_t results = binary->plan->functions[index].results_behind;
	site_vec sites = { 0 };

	if (function->flags & FUNCTION_IMPORT) {
		const struct mapping *mapping = resolve_import(process, binary, function, &address);

		if (mapping && mapping->binary == binary &&
		    module_function_at(binary->module, address) == NO_FUNCTION)
			return;
		binary = mapping ? mapping->binary : NULL;
	}
	table_put(&process->own_exits, number, process);
	if (!binary || process->leaderless)
		return;
	late_exits_of(binary->module, address, results, &sites);
	vec_each(site, &sites)
		if (!plan_holds_data(binary->plan, site))
			binaries_add_late(process->binaries, binary, site);
	vec_free(&sites);
	process_attach(process, binary);
}

/* What it jumps to returns in its stead, and the task will not be held again for that. */
static void probe_exits_of_chain(struct process *process, struct binary *binary, uint32_t index)
{
	if (table_get(&process->own_exits, binary->first_function + index))
		return;
	probe_own_exits(process, binary, index);
	if (index >= binary->module->own_count || !binary->plan->functions[index].tail_calls)
		return;
	vec_each(site, &binary->plan->sites)
		if (site->function == index && site->flags & SITE_TAIL &&
		    !(site->flags & SITE_POINTER) && site->callee != NO_FUNCTION)
			probe_exits_of_chain(process, binary, site->callee);
}

void returns_watch(struct process *process, struct return_place *place, struct binary *binary,
		   uint32_t function)
{
	if (!place->tried)
		cover(process, place);
	if (place->covered_since == NEVER && function != NO_FUNCTION && !binary->plan->is_separable)
		probe_exits_of_chain(process, binary, function);
}

void returns_answer(struct process *process, uint64_t address, struct binary *binary,
		    uint32_t function)
{
	struct return_place *place = returns_place(process, address);
	bool was_tried = place->tried;

	returns_watch(process, place, binary, function);
	/* Whoever else will return there is asking too. */
	if (!was_tried && place->covered_since != NEVER)
		place->covered_since = 0;
	if (!place->answered)
		vec_push(&process->answered, address);
	place->answered = true;
	bpf_session_answer(process->bpf, (struct question){ process->id, address });
}
