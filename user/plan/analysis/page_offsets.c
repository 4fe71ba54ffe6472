#include "user/plan/analysis/page_offsets.h"

static void complete(const struct page_registers *pages, struct instruction *insn)
{
	bool loads = insn->flags & INSN_LOADS_OFFSET;

	insn->target += pages->in[insn->reg];
	insn->flags = loads ? INSN_READS_SLOT : INSN_NAMES_ADDRESS;
	insn->reg = loads ? __builtin_ctz(insn->written) : NO_REGISTER;
}

void page_offsets_follow(struct page_registers *pages, struct instruction *insn)
{

	if (insn->flags & (INSN_ADDS_OFFSET | INSN_LOADS_OFFSET) && pages->known >> insn->reg & 1)
		complete(pages, insn);
	pages->known &= ~insn->written;
	if (insn->kind >= INSN_TRAP && insn->kind != INSN_BRANCH)
		pages->known &= CALLEE_SAVED;
	if (insn->flags & INSN_NAMES_PAGE) {
		pages->known |= insn->written;
		pages->in[insn->reg] = insn->target;
	}
}

static bool has_code(const struct module *module, uint64_t page)
{
	uint32_t rank = module_function_rank(module, page + 4095);

	return rank && module->functions.items[rank - 1].address >= page;
}

static void add_named(const struct module *module, uint64_t page, const address_vec *offsets,
		      index_vec *named)
{
	vec_each(offset, offsets) {
		uint32_t index = module_function_starting_at(module, page + *offset);

		if (index != NO_FUNCTION)
			vec_push(named, index);
	}
}

void page_offsets_list_functions(const struct module *module, const struct function *function,
				 index_vec *named)
{
	const uint8_t *code = module_code(module, function->address).at;
	address_vec pages = { 0 }, offsets = { 0 };
	struct instruction insn;

	for (uint32_t at = 0; at < function->size; at += insn.length) {
		arch_decode(code + at, function->size - at, function->address + at, &insn);
		if (insn.flags & INSN_NAMES_PAGE && has_code(module, insn.target))
			vec_push(&pages, insn.target);
		else if (insn.flags & INSN_ADDS_OFFSET)
			vec_push(&offsets, insn.target);
	}
	vec_sort_by_key(&pages);
	vec_each(page, &pages)
		if (page == pages.items || *page != page[-1])
			add_named(module, *page, &offsets, named);
	vec_free(&pages);
	vec_free(&offsets);
}
