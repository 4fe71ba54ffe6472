#include "user/record/engines/bpf/probes.h"

#include <sys/param.h>

#include "user/base/error.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/plan/analysis/known_functions.h"
#include "user/plan/uprobe/late_exits.h"
#include "user/plan/uprobe/separable.h"
#include "user/plan/uprobe/system_call_sites.h"
#include "user/plan/uprobe/uprobe_plan.h"
#include "user/plan/values/fields.h"
#include "user/record/engines/bpf/outline_choice.h"
#include "user/record/host/bpf/watched_calls.h"
#include "user/symbols/functions.h"

/* A link detaches only whole, so each of these stretches of a file gets its own. */
#define GROUP_SHIFT 23

/* A separable plan's groups are small, so that one is quick to replace, but not too many. */
#define SMALL_GROUP 64
#define MANY_GROUPS 512

_Static_assert(ANY_SYSTEM_CALL == CALL_IN_REGISTER, "a site's number goes into its cookie");

static uint32_t add_probe(struct probes *probes, struct binary *binary, const struct site *site,
			  enum probe_role role)
{
	vec_push(&probes->all, { *site, binary, .role = role });
	return CALIBRATION_PROBE + probes->all.count;
}

static void add_extra(struct probes *probes, struct binary *binary, const struct site *site,
		      enum probe_role role)
{
	struct probe *probe;

	vec_push(&probed_binary(binary)->extras, add_probe(probes, binary, site, role));
	probe = vec_last(&probes->all);
	if (probe_is_guard(probe) && probes->has_paused_guards)
		probe->off = probe->refused = probe->is_paused = true;
}

void probes_add_late(struct probes *probes, struct binary *binary, const struct site *site)
{
	if (table_get(&probed_binary(binary)->late, site->address) ||
	    (binary->plan && plan_site_at(binary->plan, site->address)))
		return;
	table_put(&probed_binary(binary)->late, site->address, binary);
	add_extra(probes, binary, site, ROLE_LATE);
}

static const index_vec *equal_group(const struct probes *probes, const struct binary *binary,
				    const struct site *sites, size_t count)
{
	vec_each(group, &probed_binary(binary)->groups) {
		size_t same = 0;

		while (group->count == count && same < count &&
		       plan_sites_equal(&probes_get(probes, group->items[same])->site,
					&sites[same]))
			same++;
		if (same == count)
			return group;
	}
	return NULL;
}

group_vec probes_group(struct probes *probes, struct binary *binary, const struct plan *plan)
{
	const struct site *sites = plan->sites.items;
	group_vec groups = { 0 };

	for (size_t first = 0, end = 0; first < plan->sites.count; first = end) {
		const index_vec *known;
		index_vec group = { 0 };

		while (end < plan->sites.count &&
		       sites[end].address >> GROUP_SHIFT == sites[first].address >> GROUP_SHIFT)
			end++;
		known = equal_group(probes, binary, sites + first, end - first);
		for (size_t i = first; i < end; i++)
			vec_push(&group,
				 known ? known->items[i - first] :
					 add_probe(probes, binary, &sites[i], ROLE_PLANNED));
		vec_push(&groups, group);
	}
	return groups;
}

bool probes_review_group(struct probes *probes, const index_vec *group)
{
	bool is_due = false;

	vec_each(number, group) {
		struct probe *probe = probes_get(probes, *number);
		bool off = !separable_wants(probe->binary->plan, &probe->site);

		probe->lingers = off && (probe->lingers || !probe->off);
		is_due |= off ? probe->lingers && probe->recent : probe->off;
		probe->off = off;
	}
	if (is_due)
		vec_each(number, group)
			probes_get(probes, *number)->lingers = false;
	return is_due;
}

static void group_separable(struct probes *probes, struct binary *binary, bool begins_call)
{
	const site_vec *sites = &binary->plan->sites;
	size_t size = MAX(SMALL_GROUP, sites->count / MANY_GROUPS), room = 0;

	vec_each(site, sites) {
		if (site_begins_call(site) != begins_call)
			continue;
		if (!room) {
			vec_push(&probed_binary(binary)->groups, { 0 });
			room = size;
		}
		room--;
		vec_push(vec_last(&probed_binary(binary)->groups),
			 add_probe(probes, binary, site, ROLE_PLANNED));
	}
	vec_each(group, &probed_binary(binary)->groups)
		probes_review_group(probes, group);
}

void probes_add_group(struct probes *probes, struct binary *binary, const site_vec *sites)
{
	index_vec group = { 0 };

	vec_each(site, sites) {
		vec_push(&group, add_probe(probes, binary, site, ROLE_PLANNED));
		vec_last(&probes->all)->off = true;
	}
	vec_push(&probed_binary(binary)->groups, group);
}

void groups_free(group_vec *groups)
{
	vec_each(group, groups)
		vec_free(group);
	vec_free(groups);
}

const index_vec *groups_find(const group_vec *groups, uint32_t first_probe)
{
	vec_each(group, groups)
		if (group->items[0] == first_probe)
			return group;
	return NULL;
}

static bool reads_floats(const struct layout *layout)
{
	const struct recipe *recipe = layout ? layout_recipe(layout) : NULL;

	for (uint32_t i = 0; recipe && i < recipe->count; i++)
		if (recipe->reads[i].source == READ_VECTOR ||
		    recipe->reads[i].source == READ_EXTENDED)
			return true;
	return false;
}

static void warn_of_floats(struct probes *probes, const struct plan *plan)
{
	for (uint32_t i = 0; i < plan->module->functions.count && !probes->misses_floats; i++) {
		probes->misses_floats = reads_floats(plan->functions[i].arguments) ||
					reads_floats(plan->functions[i].result);
		if (probes->misses_floats)
			notice("BPF cannot read floating-point registers, so such values show as ?; --engine=mcount can");
	}
}

static void plan_probes(struct probes *probes, struct binary *binary)
{
	struct selection *selection = probes->binaries->selection;
	struct probed_binary *own = probed_binary(binary);
	struct module *module = binary->module;
	address_vec restorers = { 0 };
	struct site site;

	if (target_spec_is_given(&selection->target) && !probes->has_admitted) {
		module_load_functions(module, selection_wants_functions(selection, module->name,
									binary->is_program));
		progress_begin("reading", module->name, module->own_count);
	}
	binary->plan = uprobe_plan_build(module, selection, binary->is_program, &own->hot);
	own->admitted =
		target_spec_is_given(&selection->target) && !probes->has_admitted ? 0 : SIZE_MAX;
	if (binary->plan->is_separable) {
		group_separable(probes, binary, true);
		group_separable(probes, binary, false);
	} else {
		own->groups = probes_group(probes, binary, binary->plan);
	}
	probes->late_results |= binary->plan->pointer_results;
	warn_of_floats(probes, binary->plan);
	binaries_add_to_catalog(probes->binaries, binary);

	/* No task is held for a return into such a module, so cover its signal return now. */
	if (binary->plan->covers_module && !binary->plan->is_separable)
		late_signal_returns(module, &restorers);
	vec_each(address, &restorers)
		if (late_exit_after(module, *address, 0, &site))
			probes_add_late(probes, binary, &site);
	vec_free(&restorers);
}

static void add_at(struct probes *probes, struct binary *binary, uint64_t address, uint16_t call,
		   enum probe_role role)
{
	struct instruction insn;

	decode_instruction(binary->module, address, &insn);
	if (insn.probe != PROBE_REFUSED)
		add_extra(
			probes, binary,
			&(struct site){ address, .depth = call, .probe = insn.probe, insn.length },
			role);
}

/* A program that is linked statically, or has fibers of its own, has such functions itself. */
static void add_jumps(struct probes *probes, struct binary *binary,
		      const struct call_graph *call_graph)
{
	struct module *module = binary->module;

	if (!call_graph && !library_is_c_runtime(module->name) &&
	    !text_is_any(module->name, "libboost_context*", "libucontext*"))
		return;
	module_load_functions(module, false);
	for (uint32_t i = 0; i < module->own_count; i++) {
		const struct function *function = &module->functions.items[i];

		if (function_has(function, TRAIT_JUMPS_FAR) ||
		    function_has(function, TRAIT_SWITCHES_STACKS) ||
		    (call_graph && call_graph->facts.items[i].flags & FACT_SWITCHES_STACKS &&
		     call_graph->facts.items[i].owner == i))
			add_at(probes, binary, function->address, 0, ROLE_JUMP);
	}
}

void probes_watch_jumps(struct probes *probes, struct binary *program,
			const struct call_graph *call_graph)
{
	add_jumps(probes, program, call_graph);
	vec_each(binary, &probes->binaries->all)
		if (!probes->watches_jumps)
			add_jumps(probes, *binary, NULL);
	probes->watches_jumps = true;
}

/* With --exe a new process has its probes at once, and may copy its code before any hold. */
static bool must_hold_at_start(const struct probes *probes, const struct binary *binary)
{
	return binary->is_program && probes->binaries->selection->target.executable &&
	       module_imports_any(binary->module, TEXT_LIST("madvise", "mremap", "mprotect"));
}

/* A service may make all its futex calls through syscall(), and each would be single-stepped. */
static bool is_wanted(const void *context, uint32_t number)
{
	const struct selection *selection = context;

	return number == ANY_SYSTEM_CALL ? !target_spec_is_given(&selection->target) :
					   watched_call_with(selection, number) != WATCH_NONE;
}

/* The loader maps only libraries, and never over their code. */
static void add_holds(struct probes *probes, struct binary *binary)
{
	const char *name = binary->module->name;
	site_vec calls = { 0 };
	GElf_Sym symbol;

	if ((binary->is_program || text_starts_with(name, "ld-") ||
	     module_is_loader(binary->module)) &&
	    module_find_symbol(binary->module, "_dl_debug_state", &symbol))
		add_at(probes, binary, symbol.st_value, 0, ROLE_LOADER);
	if (must_hold_at_start(probes, binary))
		add_at(probes, binary, binary->module->entry_point, NO_CALL_YET, ROLE_SYSTEM_CALL);
	if (binary->is_program || binary->plan ||
	    text_is_any(name, "ld-musl-*", "libc.so*", "libc-*", "libpthread*", "libasan*",
			"liblsan*", "libclang_rt*"))
		system_call_sites_find(binary->module, binary->plan, is_wanted,
				       probes->binaries->selection, &calls);
	vec_each(site, &calls)
		add_extra(probes, binary, site, ROLE_SYSTEM_CALL);
	vec_free(&calls);
}

bool probes_watch_return(struct probes *probes, uint32_t number)
{
	struct probe probe = *probes_get(probes, number);
	struct site behind;

	if (!system_call_site_behind(probe.binary->module, &probe.site, &behind))
		return false;
	behind.depth = CALL_HAS_RETURNED;
	vec_each(extra, &probed_binary(probe.binary)->extras)
		if (plan_sites_equal(&probes_get(probes, *extra)->site, &behind))
			return true;
	add_extra(probes, probe.binary, &behind, ROLE_SYSTEM_CALL);
	return true;
}

static void add_steps(struct probes *probes, struct binary *binary)
{
	site_vec sites = { 0 };

	module_load_functions(binary->module, false);
	unwinders_find(binary->module, &binary->unwinder);
	unwinders_list_sites(binary->module, &binary->unwinder, &sites);
	vec_each(site, &sites)
		add_extra(probes, binary, site, ROLE_STEP);
	vec_free(&sites);
}

void probes_plan(struct binaries *binaries, struct binary *binary)
{
	struct selection *selection = binaries->selection;
	const char *name = binary->module->name;
	struct probes *probes = binaries->state;

	probes->binaries = binaries;
	probed_binary(binary)->is_unarmed = probed_binary(binary)->is_outlined =
		outline_is_needed(binaries, binary);
	if (!probed_binary(binary)->is_outlined &&
	    (selection_wants_functions(selection, name, binary->is_program) ||
	     selection_wants_library_calls(selection, name, binary->is_program)))
		plan_probes(probes, binary);
	add_holds(probes, binary);
	if (probes->watches_jumps)
		add_jumps(probes, binary, NULL);
	if (!selection->lifecycle_only && selection->style != PROBES_CLASSIC &&
	    (binary->plan || probed_binary(binary)->is_outlined ||
	     unwinders_may_be_in(binary->module)))
		add_steps(probes, binary);
}

void probes_free(struct binaries *binaries)
{
	vec_each(binary, &binaries->all) {
		struct probed_binary *own = probed_binary(*binary);

		groups_free(&own->groups);
		vec_free(&own->hot);
		vec_free(&own->extras);
		table_clear(&own->late, NULL);
		table_clear(&own->withdrawn, NULL);
	}
	vec_free(&((struct probes *)binaries->state)->all);
}
