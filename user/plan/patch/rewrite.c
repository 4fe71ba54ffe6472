#include "user/plan/patch/rewrite.h"

#include "arch/patching.h"
#include "user/plan/captures.h"
#include "user/symbols/rseq.h"

/* Marks an offset in the area, as against an address in the module. */
#define IN_AREA (1ULL << 62)

/* Where a moved node is in the area: before and after the hooks that precede it. */
struct placement {
	uint32_t head, body;
	uint32_t stub; /* what its call or jump is to go through */
};

struct jump {
	uint32_t field, node;
};

struct writer {
	const struct rewrite *rewrite;
	struct patches *patches;
	const struct node *nodes;
	const struct node_state *states;
	struct placement *placements;
	VEC(struct jump) jumps; /* to moved nodes, which may come later */
	uint64_t origin; /* the instruction that what is being written stands for */
	uint32_t growth; /* of the stack, since that began */
};

static void fill(struct snippet *snippet, uint64_t address)
{
	if (snippet->has_field)
		arch_aim(snippet->bytes + snippet->field, address + snippet->origin,
			 snippet->target);
}

static uint32_t code_offset(const struct patches *patches, uint64_t address)
{
	return address - patches->code.items[0].start;
}

static void note_origin(struct writer *writer, struct stack_step step)
{
	struct patches *patches = writer->patches;
	struct origin origin = { patches->area.count + step.at,
				 code_offset(patches, writer->origin),
				 writer->growth + step.growth };

	if (!patches->origins.count ||
	    vec_last(&patches->origins)->instruction != origin.instruction ||
	    vec_last(&patches->origins)->growth != origin.growth)
		vec_push(&patches->origins, origin);
}

static void stand_for(struct writer *writer, uint64_t origin, uint32_t growth)
{
	writer->origin = origin;
	writer->growth = growth;
}

static void emit(struct writer *writer, struct snippet snippet)
{
	byte_vec *area = &writer->patches->area;

	note_origin(writer, (struct stack_step){ 0 });
	for (size_t i = 0; i < ARRAY_SIZE(snippet.steps) && snippet.steps[i].at; i++)
		note_origin(writer, snippet.steps[i]);
	fill(&snippet, area->count);
	if (snippet.has_field && !(snippet.target & IN_AREA)) {
		vec_push(&writer->patches->code_fields, area->count + snippet.field);
		if (writer->rewrite->sites->running)
			vec_push(&writer->patches->exits, snippet.target);
	}
	vec_append(area, snippet.bytes, snippet.length);
}

static void patch(struct writer *writer, uint64_t address, struct snippet snippet)
{
	struct patches *patches = writer->patches;
	struct patch_header header = { code_offset(patches, address), snippet.length };

	fill(&snippet, address);
	vec_append(&patches->list, &header, sizeof(header));
	if (snippet.has_field)
		vec_push(&patches->list_fields, patches->list.count + snippet.field);
	vec_append(&patches->list, snippet.bytes, snippet.length);
}

static void emit_hook(struct writer *writer, enum runtime_entry entry, uint32_t kind, int depth)
{
	emit(writer, arch_call_hook(IN_AREA + entry * sizeof(uint64_t),
				    (int32_t)((uint32_t)depth << HOOK_KIND_BITS | kind)));
}

static void emit_recipe(struct writer *writer, const struct recipe *recipe, uint16_t results,
			int depth)
{
	size_t size = offsetof(struct recipe, reads) + recipe->count * sizeof(*recipe->reads);
	byte_vec *area = &writer->patches->area;

	if (!recipe->count)
		return;
	emit_hook(writer, RUNTIME_VALUES, results, depth);
	emit(writer, arch_jump(IN_AREA + area->count + LONG_JUMP + size));
	vec_append(area, recipe, size);
	for (uint32_t i = 0; i < recipe->count; i++) {
		size_t field = area->count - (recipe->count - i - 1) * sizeof(*recipe->reads) -
			       sizeof(int32_t);

		if (recipe->reads[i].source != READ_GLOBAL)
			continue;
		patches_add_to_field(area->items + field, -field);
		vec_push(&writer->patches->area_fields, field);
	}
}

static void emit_results(struct writer *writer, uint16_t results, int depth)
{
	struct recipe recipe = captures_result_recipe(writer->rewrite->plan, results);

	emit_recipe(writer, &recipe, results, depth);
}

static void emit_entry(struct writer *writer, uint32_t function, bool with_arguments, int depth)
{
	const struct layout *layout = writer->rewrite->plan->functions[function].arguments;

	if (layout && with_arguments)
		emit_recipe(writer, layout_recipe(layout), 0, depth);
	emit_results(writer, writer->rewrite->plan->functions[function].counters | RESULT_AT_ENTRY,
		     depth);
	emit_hook(writer, RUNTIME_RECORD, writer->rewrite->first_kind + function, depth);
}

static const uint8_t *code_of(const struct writer *writer, const struct node *node)
{
	return module_code(writer->rewrite->sites->module, node->insn.address).at;
}

/* `pushed` is 1 where a call has already pushed its return address. */
static void emit_arrival_hooks(struct writer *writer, const struct node_state *state, int pushed)
{
	const struct rewrite *rewrite = writer->rewrite;
	const struct node *first = &writer->nodes[rewrite->sites->cfg->entry];
	int callee = pushed - PUSHED_SLOT / RETURN_SLOT; /* the depth of one that has returned */

	if (state->needs & NEED_ENTRY)
		emit_entry(writer, rewrite->function, state->reads_arguments,
			   state->depth + pushed);
	if (state->needs & NEED_INTERCEPT) {
		emit_hook(writer, RUNTIME_INTERCEPT, rewrite->intercept, pushed);
		emit(writer, arch_reentry(code_of(writer, first)));
	}
	emit_results(writer, state->results, callee);
	if (state->needs & NEED_LANDING)
		emit_hook(writer, RUNTIME_RECORD, HOOK_LANDING, callee);
	else if (state->needs & NEED_RETURNED)
		emit_hook(writer, RUNTIME_RETURNED, HOOK_RETURN, callee);
}

static void emit_transfer_hooks(struct writer *writer, uint32_t index)
{
	uint16_t needs = writer->states[index].needs;

	if (needs & NEED_CALLEE)
		emit_entry(writer, writer->nodes[index].callee, true, 0);
	else if (needs & NEED_SWITCH)
		emit_hook(writer, RUNTIME_RECORD, HOOK_SWITCH, 0);
	if (needs & NEED_DEPART)
		emit_hook(writer, RUNTIME_DEPART, 0, 0);
	if (needs & NEED_VANISH)
		emit_hook(writer, RUNTIME_DEPART, HOOK_VANISHED, 0);
}

/* Notes that the next bytes stand for an instruction that may fault. */
static void note_copy(struct writer *writer, const struct instruction *insn)
{
	struct patches *patches = writer->patches;

	if (!(insn->flags & INSN_FAULTLESS))
		vec_push(&patches->copies,
			 { patches->area.count, code_offset(patches, insn->address), writer->growth,
			   insn->kind == INSN_PLAIN && !(insn->flags & INSN_NAMES_ADDRESS) ?
				   insn->length :
				   0 });
}

static void note_entry(struct patches *patches, uint64_t address)
{
	struct moved_entry entry = { code_offset(patches, address), patches->area.count };

	if (patches->entries.count && vec_last(&patches->entries)->instruction > entry.instruction)
		vec_push(&patches->late_entries, entry);
	else
		vec_push(&patches->entries, entry);
}

/* For a redirected call, and for the taken side of a branch that needs hooks. */
static void emit_stub(struct writer *writer, uint32_t index)
{
	const struct node *node = &writer->nodes[index];

	writer->placements[index].stub = writer->patches->area.count;
	stand_for(writer, node->insn.address, writer->states[index].redirected ? PUSHED_SLOT : 0);
	if (writer->states[index].redirected)
		emit_arrival_hooks(writer, &writer->states[index], PUSHED_SLOT / RETURN_SLOT);
	emit_transfer_hooks(writer, index);
	note_copy(writer, &node->insn);
	emit(writer, node->insn.kind == INSN_CALL ? arch_move(code_of(writer, node), &node->insn) :
						    arch_jump(node->insn.target));
}

static bool leads_to_moved(const struct writer *writer, const struct node *node)
{
	return node->reachable && node->jump != NO_NODE && writer->states[node->jump].moved;
}

static void emit_instruction(struct writer *writer, uint32_t index)
{
	const struct node *node = &writer->nodes[index];
	struct snippet snippet = arch_move(code_of(writer, node), &node->insn);
	size_t at;

	if (node->insn.kind == INSN_CALL) {
		emit(writer, arch_push_return(node->insn.address + node->insn.length));
		stand_for(writer, node->insn.address, PUSHED_SLOT);
	}
	if (writer->states[index].needs & NEED_RETURN) {
		emit_results(
			writer,
			writer->rewrite->plan->functions[writer->rewrite->function].results_within,
			0);
		emit_hook(writer, RUNTIME_RECORD, HOOK_RETURN, 0);
	}
	if (writer->placements[index].stub)
		snippet.target = IN_AREA + writer->placements[index].stub;
	else
		emit_transfer_hooks(writer, index);
	at = writer->patches->area.count;
	if (leads_to_moved(writer, node)) {
		snippet.target = IN_AREA;
		vec_push(&writer->jumps, { at + snippet.field, node->jump });
	}
	note_copy(writer, &node->insn);
	emit(writer, snippet);
}

static void emit_moved(struct writer *writer, uint32_t index, size_t count)
{
	const struct instruction *insn = &writer->nodes[index].insn;
	const struct node_state *state = &writer->states[index];
	uint64_t after = insn->address + insn->length;
	bool goes_on = state->dropped || insn->kind == INSN_PLAIN || insn->kind == INSN_BRANCH;

	writer->placements[index].head = writer->patches->area.count;
	if (!patch_sites_needs_jump(writer->rewrite->sites, index))
		note_entry(writer->patches, insn->address);
	stand_for(writer, insn->address, 0);
	emit_arrival_hooks(writer, state, 0);
	writer->placements[index].body = writer->patches->area.count;
	if (!state->dropped && !(insn->flags & INSN_PADDING))
		emit_instruction(writer, index);
	stand_for(writer, after, 0);
	if (goes_on && !(index + 1 < count && state[1].moved &&
			 writer->nodes[index + 1].insn.address == after))
		emit(writer, arch_jump(after));
}

static void patch_node(struct writer *writer, uint32_t index)
{
	const struct patch_sites *sites = writer->rewrite->sites;
	const struct node *node = &writer->nodes[index];
	const struct node_state *state = &writer->states[index];
	uint64_t address = node->insn.address;

	if (patch_sites_needs_jump(sites, index)) {
		uint64_t island = patch_sites_island_of(sites, index);

		if (island) {
			patch(writer, address, arch_short_jump(address, island));
			vec_push(&writer->patches->islands,
				 { island, code_offset(writer->patches, address) });
		}
		patch(writer, island ?: address,
		      arch_jump(IN_AREA + writer->placements[index].head));
	} else if (state->moved) {
		return;
	} else if (state->redirected) {
		patch(writer, address,
		      arch_redirect(code_of(writer, node), &node->insn,
				    IN_AREA + writer->placements[index].stub));
	} else if (state->dropped && arch_can_redirect(&node->insn)) {
		patch(writer, address, arch_nothing(node->insn.length));
	} else if (leads_to_moved(writer, node) && state->movable && !arch_is_short(&node->insn)) {
		patch(writer, address,
		      arch_redirect(code_of(writer, node), &node->insn,
				    IN_AREA + writer->placements[node->jump].body));
	}
}

static void redirect_abort_handlers(struct writer *writer)
{
	const struct patch_sites *sites = writer->rewrite->sites;

	vec_each(sequence, &sites->module->sequences) {
		struct instruction jump = rseq_abort_jump(sites->module, sequence);
		const struct node *node = vec_find(&sites->cfg->nodes, jump.target);

		if (node && writer->states[node - writer->nodes].moved &&
		    rseq_can_redirect(sites->module, &jump))
			patch(writer, jump.address,
			      arch_jump(IN_AREA + writer->placements[node - writer->nodes].body));
	}
}

void rewrite_function(const struct rewrite *rewrite)
{
	const struct patch_sites *sites = rewrite->sites;
	size_t count = sites->states.count;
	struct writer writer = { rewrite, rewrite->patches, sites->cfg->nodes.items,
				 sites->states.items, allocate_array(struct placement, count) };

	for (uint32_t i = 0; i < count; i++)
		if (writer.states[i].redirected || (writer.states[i].needs & NEEDS_OF_TRANSFER &&
						    writer.nodes[i].insn.kind == INSN_BRANCH))
			emit_stub(&writer, i);
	for (uint32_t i = 0; i < count; i++)
		if (writer.states[i].moved)
			emit_moved(&writer, i, count);
	vec_each(jump, &writer.jumps)
		arch_shift(rewrite->patches->area.items + jump->field,
			   writer.placements[jump->node].body);
	for (uint32_t i = 0; i < count; i++)
		patch_node(&writer, i);
	redirect_abort_handlers(&writer);
	vec_free(&writer.jumps);
	free(writer.placements);
}
