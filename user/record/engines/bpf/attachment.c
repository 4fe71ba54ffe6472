#include "user/record/engines/bpf/attachment.h"

#include <errno.h>

#include "arch/convention.h"
#include "arch/steps.h"
#include "user/base/error.h"
#include "user/plan/analysis/decode.h"
#include "user/plan/captures.h"
#include "user/record/engines/bpf/capacity.h"

#define KERNEL_ENOTSUPP 524

/* Extra probes are linked one at a time. Past this many links, they are merged into one. */
#define MOST_EXTRA_LINKS 16

/* Tells BPF where an indirect branch has its target. False if it is no such branch. */
static bool describe_operand(const struct attachment *attachment, const struct site *site,
			     uint32_t number)
{
	struct operand operand;

	if (!indirect_operand_of(attachment->binary->module, site->address, &operand))
		return false;
	bpf_session_set_operand(attachment->bpf, number,
				&(struct site_operand){ operand.displacement, operand.base,
							operand.index, operand.scale,
							operand.in_memory, operand.relative });
	return true;
}

static void describe_step(struct attachment *attachment, const struct site *site, uint32_t number)
{
	struct step_value value = step_value_of(site->callee);

	bpf_session_set_operand(
		attachment->bpf, number,
		&(struct site_operand){ value.offset, arch_integer_place(value.argument + 1).index,
					NO_REGISTER, .in_memory = value.in_memory });
}

struct describer {
	struct bpf_session *bpf;
	const struct probe *probe;
	struct recipe_key key; /* its role counts the recipes so far */
};

static void describe_recipe(struct describer *describer, int depth, uint16_t results,
			    struct recipe recipe)
{
	if (!recipe.count)
		return;
	for (uint32_t i = 0; i < recipe.count; i++)
		recipe.reads[i].distance -= (int32_t)describer->probe->site.address;
	bpf_session_set_recipe(describer->bpf, describer->key,
			       &(struct site_recipe){ depth, results, recipe });
	describer->key.role++;
}

static void describe_entry(struct describer *describer, uint32_t index, int depth)
{
	const struct plan *plan = describer->probe->binary->plan;
	const struct planned_function *function = &plan->functions[index];

	if (function->arguments)
		describe_recipe(describer, depth, 0, *layout_recipe(function->arguments));
	if (function->counters)
		describe_recipe(describer, depth, function->counters | RESULT_AT_ENTRY,
				captures_result_recipe(plan, function->counters));
}

/* Tells BPF which values to read at a site. Returns whether there are any. */
static bool describe_recipes(struct bpf_session *bpf, const struct probe *probe, uint32_t number)
{
	struct describer describer = { bpf, probe, { number } };
	const struct site *site = &probe->site;
	/* Behind a uretprobe, no distance from the instruction holds. */
	const struct plan *plan = site->flags & SITE_URETPROBE ? NULL : probe->binary->plan;

	if (site->flags & SITE_ENTRY)
		describe_entry(&describer, site->function, site->depth);
	if (site->results)
		describe_recipe(&describer, -1, site->results,
				captures_result_recipe(plan, site->results));
	if (site->flags & (SITE_CALL | SITE_TAIL) && site->callee != NO_FUNCTION)
		describe_entry(&describer, site->callee, site->flags & SITE_CALL ? -1 : 0);
	return describer.key.role;
}

static uint64_t cookie_for(const struct attachment *attachment, const struct probe *probe,
			   uint32_t number)
{
	union site_cookie cookie = { .site = number,
				     attachment->probes->generation + attachment->generation_offset,
				     probe->site.depth,
				     probe->site.words };

	if (probe->role == ROLE_LOADER)
		cookie.actions |= ACTION_HOLD;
	if (probe->role == ROLE_SYSTEM_CALL)
		cookie.actions |= ACTION_WATCH_CALL;
	if (probe->site.flags & SITE_CHECKED)
		cookie.actions |= ACTION_CHECK_RETURN;
	if (probe->site.flags & SITE_CONDITIONAL)
		cookie.actions |= describe_operand(attachment, &probe->site, number) ?
					  ACTION_READ_TARGET :
					  ACTION_READ_FLAGS;
	if (probe->site.lowers_stack)
		cookie.actions |= ACTION_LOWER_STACK;
	if (probe->site.flags & SITE_POINTER)
		cookie.actions |= ACTION_READ_TARGET;
	if (describe_recipes(attachment->bpf, probe, number))
		cookie.actions |= ACTION_READ_VALUES;
	return cookie.value;
}

static void note_refusal(struct attachment *attachment, union site_cookie cookie)
{
	struct probe *probe = probes_get(attachment->probes, cookie.site);
	const struct site *site = &probe->site;

	probe->refused = true;
	if (probe->role == ROLE_PLANNED)
		binaries_omit(attachment->probes->binaries, probe->binary,
			      site->flags & (SITE_CALL | SITE_TAIL) && site->callee != NO_FUNCTION ?
				      site->callee :
				      site->function,
			      "the kernel refused one of its probes");
}

/* One refused instruction fails a whole link, so the halves are tried until it is found. */
static int link_range(struct attachment *attachment, struct link_request request, uint32_t group)
{
	struct link_request rest = request;
	struct probe_link *probes;
	int status;

	if (!request.count)
		return 0;
	status = bpf_session_link(attachment->bpf, &request, &probes);
	if (!status) {
		vec_push(&attachment->links, { probes, group });
		return 0;
	}
	if (status != -KERNEL_ENOTSUPP && status != -ENOTSUP && status != -ENOEXEC)
		return fail(-status, "cannot attach probes to %s: %s",
			    attachment->binary->module->path, strerror(-status));
	if (request.count == 1) {
		note_refusal(attachment, (union site_cookie){ request.cookies[0] });
		return 0;
	}
	request.count /= 2;
	rest.count -= request.count;
	rest.offsets += request.count;
	rest.cookies += request.count;
	return link_range(attachment, request, group) ?: link_range(attachment, rest, group);
}

static int link_probes(struct attachment *attachment, const uint32_t *numbers, size_t count,
		       uint32_t group, bool returns)
{
	const struct module *module = attachment->binary->module;
	address_vec offsets = { 0 }, cookies = { 0 };
	int status;

	for (size_t i = 0; i < count; i++) {
		const struct probe *probe = probes_get(attachment->probes, numbers[i]);

		if (probe->refused || probe->off ||
		    returns != !!(probe->site.flags & SITE_URETPROBE))
			continue;
		if (probe->role == ROLE_STEP)
			describe_step(attachment, &probe->site, numbers[i]);
		else if (probe->site.flags & SITE_POINTER)
			describe_operand(attachment, &probe->site, numbers[i]);
		vec_push(&offsets, module_file_offset(module, probe->site.address));
		vec_push(&cookies, cookie_for(attachment, probe, numbers[i]));
	}
	status = link_range(attachment,
			    (struct link_request){ module->fd, attachment->process, returns,
						   offsets.count, offsets.items, cookies.items },
			    group);
	vec_free(&offsets);
	vec_free(&cookies);
	return status;
}

static size_t count_links(const struct attachment *attachment, uint32_t group)
{
	size_t count = 0;

	vec_each(link, &attachment->links)
		count += link->group == group;
	return count;
}

bool attachment_has_group(const struct attachment *attachment, const index_vec *group)
{
	return count_links(attachment, group->items[0]);
}

static int link_group(struct attachment *attachment, const index_vec *numbers, uint32_t name)
{
	return link_probes(attachment, numbers->items, numbers->count, name, false) ?:
		       link_probes(attachment, numbers->items, numbers->count, name, true);
}

int attachment_add_groups(struct attachment *attachment, const group_vec *groups)
{
	int status = capacity_check(attachment->binary);

	vec_each(group, groups) {
		uint32_t name = group->items[0];

		if (!status &&
		    (size_t)(group - groups->items) < probed_binary(attachment->binary)->admitted &&
		    !count_links(attachment, name))
			status = link_group(attachment, group, name);
	}
	return status;
}

static void close_link(struct attachment *attachment, size_t index)
{
	link_close(attachment->links.items[index].probes);
	vec_remove(&attachment->links, &attachment->links.items[index]);
}

/* For a moment the old links are hit as well. Their generation marks those hits as repeats. */
int attachment_renew(struct attachment *attachment, const index_vec *group)
{
	const index_vec *numbers = group ?: &probed_binary(attachment->binary)->extras;
	uint32_t name = group ? group->items[0] : 0;
	size_t old = attachment->links.count;
	int status = link_group(attachment, numbers, name);

	while (!status && old--)
		if (attachment->links.items[old].group == name)
			close_link(attachment, old);
	if (!status && !group)
		attachment->extras = numbers->count;
	return status;
}

void attachment_renew_all(struct attachment *attachment)
{
	vec_each(group, &probed_binary(attachment->binary)->groups)
		if (attachment_has_group(attachment, group))
			attachment_renew(attachment, group);
	attachment_renew(attachment, NULL);
}

int attachment_add_extras(struct attachment *attachment)
{
	const index_vec *extras = &probed_binary(attachment->binary)->extras;
	int status;

	if (attachment->extras == extras->count)
		return 0;
	if (count_links(attachment, 0) >= MOST_EXTRA_LINKS)
		status = attachment_renew(attachment, NULL);
	else
		status = link_probes(attachment, extras->items + attachment->extras,
				     extras->count - attachment->extras, 0, false);
	if (!status)
		attachment->extras = extras->count;
	return status;
}

/* The extras go first, since some of them guard the program against the other probes. */
int attachment_add_all(struct attachment *attachment)
{
	const group_vec *groups = &probed_binary(attachment->binary)->groups;

	return attachment_add_extras(attachment) ?: attachment_add_groups(attachment, groups);
}

void attachment_prune(struct attachment *attachment)
{
	for (size_t i = attachment->links.count; i--;) {
		uint32_t group = attachment->links.items[i].group;

		if (group && !groups_find(&probed_binary(attachment->binary)->groups, group))
			close_link(attachment, i);
	}
}

void attachment_free(struct attachment *attachment)
{
	vec_each(link, &attachment->links)
		link_close(link->probes);
	vec_free(&attachment->links);
}
