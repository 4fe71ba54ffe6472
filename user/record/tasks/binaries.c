#include "user/record/tasks/binaries.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/plan/analysis/decode.h"
#include "user/plan/patch/patch_plan.h"
#include "user/plan/uprobe/late_exits.h"
#include "user/plan/uprobe/separable.h"
#include "user/plan/uprobe/system_call_sites.h"
#include "user/plan/uprobe/uprobe_plan.h"
#include "user/record/host/bpf/watched_calls.h"
#include "user/record/host/shadow_stack.h"
#include "user/symbols/dwarf/code_places.h"
#include "user/symbols/functions.h"
#include "user/symbols/go.h"
#include "user/symbols/module_open.h"

/* A link detaches only whole, so each of these stretches of a file gets its own. */
#define GROUP_SHIFT 23

/* A separable plan's groups are small, so that one is quick to replace, but not too many. */
#define SMALL_GROUP 64
#define MANY_GROUPS 512

static uint32_t add_probe(struct binaries *binaries, struct binary *binary, const struct site *site,
			  enum probe_role role)
{
	vec_push(&binaries->probes, { *site, binary, .role = role });
	return CALIBRATION_PROBE + binaries->probes.count;
}

void binaries_add_late(struct binaries *binaries, struct binary *binary, const struct site *site)
{
	if (table_get(&binary->late, site->address) ||
	    (binary->plan && plan_site_at(binary->plan, site->address)))
		return;
	table_put(&binary->late, site->address, binary);
	vec_push(&binary->extras, add_probe(binaries, binary, site, ROLE_LATE));
}

static const index_vec *equal_group(const struct binaries *binaries, const struct binary *binary,
				    const struct site *sites, size_t count)
{
	vec_each(group, &binary->groups) {
		size_t same = 0;

		while (group->count == count && same < count &&
		       plan_sites_equal(&binaries_probe(binaries, group->items[same])->site,
					&sites[same]))
			same++;
		if (same == count)
			return group;
	}
	return NULL;
}

group_vec binaries_group(struct binaries *binaries, struct binary *binary, const struct plan *plan)
{
	const struct site *sites = plan->sites.items;
	group_vec groups = { 0 };

	for (size_t first = 0, end = 0; first < plan->sites.count; first = end) {
		const index_vec *known;
		index_vec group = { 0 };

		while (end < plan->sites.count &&
		       sites[end].address >> GROUP_SHIFT == sites[first].address >> GROUP_SHIFT)
			end++;
		known = equal_group(binaries, binary, sites + first, end - first);
		for (size_t i = first; i < end; i++)
			vec_push(&group,
				 known ? known->items[i - first] :
					 add_probe(binaries, binary, &sites[i], ROLE_PLANNED));
		vec_push(&groups, group);
	}
	return groups;
}

bool binaries_review_group(struct binaries *binaries, const index_vec *group)
{
	bool is_due = false;

	vec_each(number, group) {
		struct probe *probe = binaries_probe(binaries, *number);
		bool off = !separable_wants(probe->binary->plan, &probe->site);

		probe->lingers = off && (probe->lingers || !probe->off);
		is_due |= off ? probe->lingers && probe->recent : probe->off;
		probe->off = off;
	}
	if (is_due)
		vec_each(number, group)
			binaries_probe(binaries, *number)->lingers = false;
	return is_due;
}

static void group_separable(struct binaries *binaries, struct binary *binary, bool begins_call)
{
	const site_vec *sites = &binary->plan->sites;
	size_t size = MAX(SMALL_GROUP, sites->count / MANY_GROUPS), room = 0;

	vec_each(site, sites) {
		if (site_begins_call(site) != begins_call)
			continue;
		if (!room) {
			vec_push(&binary->groups, { 0 });
			room = size;
		}
		room--;
		vec_push(vec_last(&binary->groups),
			 add_probe(binaries, binary, site, ROLE_PLANNED));
	}
	vec_each(group, &binary->groups)
		binaries_review_group(binaries, group);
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

void binaries_omit(struct binaries *binaries, const struct binary *binary, uint32_t function,
		   const char *reason)
{
	uint32_t number = binary->first_function + function;

	if (table_get(&binaries->omitted, number))
		return;
	table_put(&binaries->omitted, number, binaries);
	vec_push(&binaries->catalog->omissions,
		 { number, catalog_add_text(binaries->catalog, reason) });
}

void binaries_note_problems(struct binaries *binaries, const struct binary *binary)
{
	for (uint32_t i = 0; i < binary->module->functions.count; i++)
		if (binary->plan->functions[i].problem)
			binaries_omit(binaries, binary, i,
				      plan_problem_text(binary->plan->functions[i].problem));
}

static void add_to_catalog(struct binaries *binaries, struct binary *binary)
{
	struct catalog *catalog = binaries->catalog;
	const struct module *module = binary->module;

	binary->catalog_module = catalog_add_module(catalog, module->path, module->build_id);
	binary->first_function = catalog->functions.count;
	vec_each(function, &module->functions) {
		catalog_add_function(catalog, function->name, function->address, function->size,
				     function->flags & FUNCTION_IMPORT);
		catalog_add_aliases(catalog, function->aliases);
	}
	binaries_note_problems(binaries, binary);
}

static void plan_patches(struct binaries *binaries, struct binary *binary)
{
	binary->is_runtime = !strcmp(binary->module->name, RUNTIME_FILE);
	if (!binary->is_runtime)
		binary->plan =
			patch_plan_build(binary->module, binaries->selection, binary->is_program,
					 binaries->catalog->functions.count, &binary->patches);
	if (binary->plan)
		add_to_catalog(binaries, binary);
}

static bool reads_reals(const struct layout *layout)
{
	const struct recipe *recipe = layout ? layout_recipe(layout) : NULL;

	for (uint32_t i = 0; recipe && i < recipe->count; i++)
		if (recipe->reads[i].source == READ_VECTOR ||
		    recipe->reads[i].source == READ_EXTENDED)
			return true;
	return false;
}

static void warn_of_reals(struct binaries *binaries, const struct plan *plan)
{
	for (uint32_t i = 0; i < plan->module->functions.count && !binaries->misses_reals; i++) {
		binaries->misses_reals = reads_reals(plan->functions[i].arguments) ||
					 reads_reals(plan->functions[i].result);
		if (binaries->misses_reals)
			notice("BPF cannot read floating-point registers, so such values show as ?; --engine=mcount can");
	}
}

static void plan_probes(struct binaries *binaries, struct binary *binary)
{
	struct module *module = binary->module;
	address_vec restorers = { 0 };
	struct site site;

	binary->plan =
		uprobe_plan_build(module, binaries->selection, binary->is_program, &binary->hot);
	binary->admitted = binaries->admits_slowly ? 0 : SIZE_MAX;
	if (binary->plan->is_separable) {
		group_separable(binaries, binary, true);
		group_separable(binaries, binary, false);
	} else {
		binary->groups = binaries_group(binaries, binary, binary->plan);
	}
	binaries->late_results |= binary->plan->pointer_results;
	warn_of_reals(binaries, binary->plan);
	add_to_catalog(binaries, binary);

	/* No task is held for a return into such a module, so the one without a call is seen to
	 * now. */
	if (binary->plan->covers_module && !binary->plan->is_separable)
		late_signal_returns(module, &restorers);
	vec_each(address, &restorers)
		if (late_exit_after(module, *address, 0, &site))
			binaries_add_late(binaries, binary, &site);
	vec_free(&restorers);
}

static void add_hook(struct binaries *binaries, struct binary *binary, const struct site *site,
		     enum probe_role role)
{
	vec_push(&binary->extras, add_probe(binaries, binary, site, role));
}

static void hook_address(struct binaries *binaries, struct binary *binary, uint64_t address,
			 uint16_t call, enum probe_role role)
{
	struct instruction insn;

	decode_instruction(binary->module, address, &insn);
	if (insn.probe != PROBE_REFUSED)
		add_hook(binaries, binary,
			 &(struct site){ address, .depth = call, .length = insn.length }, role);
}

/* With --exe a new process has its probes at once, and may copy them before it has any hooks. */
static bool must_wait_for_hooks(const struct binaries *binaries, const struct binary *binary)
{
	static const char *const movers[] = { "madvise", "mremap", "mprotect", NULL };

	return binary->is_program && binaries->selection->target.executable &&
	       module_imports_any(binary->module, movers);
}

/* The loader maps only libraries, and never over their code. */
static void add_hooks(struct binaries *binaries, struct binary *binary)
{
	static const char *const runtimes[] = { "ld-musl-*",	"libc.so*", "libc-*",
						"libpthread*",	"libasan*", "liblsan*",
						"libclang_rt*", NULL };
	const char *name = binary->module->name;
	site_vec calls = { 0 };
	GElf_Sym symbol;

	if ((binary->is_program || text_starts_with(name, "ld-") ||
	     module_is_loader(binary->module)) &&
	    module_find_symbol(binary->module, "_dl_debug_state", &symbol))
		hook_address(binaries, binary, symbol.st_value, 0, ROLE_LOADER);
	if (must_wait_for_hooks(binaries, binary))
		hook_address(binaries, binary, binary->module->entry_point, NO_CALL_YET,
			     ROLE_SYSTEM_CALL);
	if (binary->is_program || binary->plan || text_in_list(name, runtimes))
		watched_calls_find(binaries->selection, binary, &calls);
	vec_each(site, &calls)
		add_hook(binaries, binary, site, ROLE_SYSTEM_CALL);
	vec_free(&calls);
}

bool binaries_watch_return(struct binaries *binaries, uint32_t number)
{
	struct probe probe = *binaries_probe(binaries, number);
	struct site behind;

	if (!system_call_site_behind(probe.binary->module, &probe.site, &behind))
		return false;
	behind.depth = CALL_HAS_RETURNED;
	vec_each(extra, &probe.binary->extras)
		if (plan_sites_equal(&binaries_probe(binaries, *extra)->site, &behind))
			return true;
	add_hook(binaries, probe.binary, &behind, ROLE_SYSTEM_CALL);
	return true;
}

static bool wants_steps(const struct binaries *binaries)
{
	return !binaries->has_dropped_steps && !binaries->selection->lifecycle_only &&
	       binaries->selection->style != PROBES_CLASSIC;
}

static void add_steps(struct binaries *binaries, struct binary *binary)
{
	site_vec sites = { 0 };

	module_load_functions(binary->module, false);
	unwinders_find(binary->module, &binary->unwinder);
	unwinders_list_sites(binary->module, &binary->unwinder, &sites);
	vec_each(site, &sites)
		vec_push(&binary->extras, add_probe(binaries, binary, site, ROLE_STEP));
	vec_free(&sites);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool binary_is_stale(const struct binary *binary)
{
	struct stat now;

	return fstat(binary->module->fd, &now) || !same_file(&now, &binary->identity);
}

static int refuse_go(struct module *module)
{
	int status = go_refuse(module);

	if (status)
		module_close(module);
	return status;
}

int binaries_open(struct binaries *binaries, int fd, const char *path, bool is_program,
		  struct binary **result)
{
	struct binary fresh = { .is_program = is_program }, *binary;
	int status;

	fstat(fd, &fresh.identity);
	vec_each(known, &binaries->all) {
		if (same_file(&(*known)->identity, &fresh.identity) &&
		    ((*known)->module->has_shadow_stack || !binaries->for_shadow_stack)) {
			binaries->for_shadow_stack |=
				is_program && (*known)->module->has_shadow_stack;
			close(fd);
			*result = *known;
			return 0;
		}
	}
	status = module_open(fd, path, &fresh.module);
	if (!status && binaries->selection->engine != ENGINE_NONE &&
	    !binaries->selection->lifecycle_only)
		status = refuse_go(fresh.module);
	if (status)
		return status;
	binaries->for_shadow_stack |= is_program && shadow_stack_in_program(fresh.module);
	if (binaries->for_shadow_stack)
		shadow_stack_protect(fresh.module);
	*result = binary = duplicate(&fresh, sizeof(fresh));
	vec_push(&binaries->all, binary);
	if (binaries->selection->engine == ENGINE_NONE)
		return 0;
	if (binaries->selection->engine == ENGINE_MCOUNT) {
		plan_patches(binaries, binary);
		return 0;
	}
	if (selection_wants_functions(binaries->selection, binary->module->name, is_program) ||
	    selection_wants_library_calls(binaries->selection, binary->module->name, is_program))
		plan_probes(binaries, binary);
	add_hooks(binaries, binary);
	if (wants_steps(binaries) && (binary->plan || unwinders_may_be_in(binary->module)))
		add_steps(binaries, binary);
	return 0;
}

void binaries_free(struct binaries *binaries)
{
	vec_each(item, &binaries->all) {
		struct binary *binary = *item;

		groups_free(&binary->groups);
		vec_free(&binary->hot);
		vec_free(&binary->extras);
		table_clear(&binary->late, NULL);
		table_clear(&binary->withdrawn, NULL);
		table_clear(&binary->definitions, NULL);
		code_places_free(binary->places);
		plan_free(binary->plan);
		patches_free(&binary->patches);
		module_close(binary->module);
		free(binary);
	}
	vec_free(&binaries->all);
	vec_free(&binaries->probes);
	table_clear(&binaries->omitted, NULL);
}
