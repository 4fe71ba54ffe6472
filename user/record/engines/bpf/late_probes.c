#include "user/record/engines/bpf/late_probes.h"

#include "user/base/clock.h"
#include "user/plan/uprobe/late_exits.h"
#include "user/plan/uprobe/separable.h"
#include "user/record/engines/bpf/prober.h"
#include "user/record/host/memory_map.h"
#include "user/symbols/functions.h"

/* A return address that no call pushed is sure to be an instruction only at a function's start. */
static bool is_instruction(const struct return_place *place)
{
	struct module *module = place->binary->module;
	uint32_t function;

	if (!place->synthetic)
		return true;
	module_load_functions(module, false);
	function = module_function_at(module, place->address);
	return function != NO_FUNCTION &&
	       place->address - module->functions.items[function].address <= 1;
}

/* The budget has given up a late probe there, or the plan's own. */
static bool is_withdrawn(const struct binary *binary, uint64_t address)
{
	const struct site *planned = binary->plan && binary->plan->is_separable ?
					     plan_site_at(binary->plan, address) :
					     NULL;

	return table_get(&probed_binary(binary)->withdrawn, address) ||
	       (planned && !separable_wants(binary->plan, planned));
}

static void add_probe(struct process *process, struct return_place *place)
{
	struct probes *probes = &prober_of(process)->probes;
	struct attachment *attachment;
	struct site site;

	if (!place->binary || !is_instruction(place) ||
	    !late_exit_after(place->binary->module, place->address, probes->late_results, &site) ||
	    plan_holds_data(place->binary->plan, &site) ||
	    is_withdrawn(place->binary, site.address))
		return;
	attachment = process_attachment(process, place->binary);
	probes_add_late(probes, place->binary, &site);
	if (!attachment)
		return;
	if (attachment->extras == probed_binary(place->binary)->extras.count)
		place->covered_since = 0;
	else if (!process->leaderless && !attachment_add_extras(attachment))
		place->covered_since = clock_now();
	else
		return;
	place->late_probe = site.address;
}

static void cover(struct address_space *space, uint64_t address)
{
	struct process *process = (struct process *)space;

	add_probe(process, returns_place(space, address));
	capture_place(process->binaries->capture, space, address);
}

/* Where an import's slot leads. Before lazy binding, that is no function. */
static struct binary *resolve_import(struct process *process, const struct binary *binary,
				     const struct function *import, uint64_t *address)
{
	uint64_t slot = import->slot + space_bias(&process->space, binary);

	return memory_map_peek(process->visible_id, slot, address, sizeof(*address)) ?
		       space_code_at(&process->space, address) :
		       NULL;
}

static void probe_own_exits(struct process *process, struct binary *binary, uint32_t index)
{
	const struct function *function = &binary->module->functions.items[index];
	uint32_t number = binary->first_function + index;
	uint64_t address = function->address;
	uint16_t results = binary->plan->functions[index].results_behind;
	site_vec sites = { 0 };

	if (function->flags & FUNCTION_IMPORT) {
		struct binary *target = resolve_import(process, binary, function, &address);

		if (target == binary && module_function_at(binary->module, address) == NO_FUNCTION)
			return;
		binary = target;
	}
	table_put(&process->space.own_exits, number, process);
	capture_note(process->binaries->capture, CAPTURE_OWN_EXITS, &process->space, number);
	if (!binary || process->leaderless)
		return;
	late_exits_of(binary->module, address, results, &sites);
	vec_each(site, &sites)
		if (!plan_holds_data(binary->plan, site))
			probes_add_late(&prober_of(process)->probes, binary, site);
	vec_free(&sites);
	process_attach(process, binary);
}

/* Also probes what the function tail-calls, since the task will not be held again for that. */
static void probe_exits_of_chain(struct address_space *space, struct binary *binary, uint32_t index)
{
	if (table_get(&space->own_exits, binary->first_function + index))
		return;
	probe_own_exits((struct process *)space, binary, index);
	if (index >= binary->module->own_count || !binary->plan->functions[index].tail_calls)
		return;
	vec_each(site, &binary->plan->sites)
		if (site->function == index && site->flags & SITE_TAIL &&
		    !(site->flags & SITE_POINTER) && site->callee != NO_FUNCTION)
			probe_exits_of_chain(space, binary, site->callee);
}

const struct return_prober late_prober = { cover, probe_exits_of_chain };

void late_probes_answer(struct process *process, uint64_t address, struct binary *binary,
			uint32_t function)
{
	struct return_place *place = returns_watch(&process->space, address, binary, function);

	/*
	 * Any other task that will return there is being held too, so none has missed the probe. A
	 * parked task's hit is older than the probe, but its call has yet to run.
	 */
	if (!place->has_calls && place->covered_since != NEVER)
		place->covered_since = 0;
	capture_place(process->binaries->capture, &process->space, address);
	table_put(&probed_process(process)->answered, address, process);
	bpf_session_answer(prober_of(process)->bpf, (struct question){ process->id, address });
}
