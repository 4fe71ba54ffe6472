#include "user/plan/patch/trampoline_cfi.h"

#include <dwarf.h>

/* An unwinder interprets an FDE from its start, so each is kept short. */
#define ROWS_A_DESCRIPTION 64

#define RELATIVE (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

struct describer {
	struct patches *patches;
	byte_vec *area;
	size_t common; /* the offset of the CIE */
};

static void put_bytes(byte_vec *area, uint8_t first, uint8_t second)
{
	vec_append(area, ((uint8_t[]){ first, second }), 2);
}

static void set_word(byte_vec *area, size_t at, uint32_t value)
{
	memcpy(area->items + at, &value, sizeof(value));
}

/* The padding is DW_CFA_nop. */
static void align(byte_vec *area)
{
	while (area->count % sizeof(uint64_t))
		vec_push(area, 0);
}

static void end_entry(byte_vec *area, size_t start)
{
	align(area);
	set_word(area, start, area->count - start - sizeof(uint32_t));
}

static void put_address(struct describer *describer, uint64_t address)
{
	vec_push(&describer->patches->address_fields, describer->area->count);
	bytes_put_fixed(describer->area, address, sizeof(address));
}

static void put_common(struct describer *describer)
{
	static const uint8_t head[] = {
		[8] = 1, /* the version, behind the length and the mark of a common entry */
		'z',	 'R', 'S', 0, 1, -RETURN_SLOT & 0x7f, UNWIND_IP, 1, RELATIVE,
	};
	static const uint8_t rules[] = { DW_CFA_def_cfa,    UNWIND_STACK_POINTER, RETURN_SLOT,
					 DW_CFA_val_offset, UNWIND_STACK_POINTER, 1 };

	describer->common = describer->area->count;
	vec_append(describer->area, head, sizeof(head));
	vec_append(describer->area, rules, sizeof(rules));
	end_entry(describer->area, describer->common);
}

/* A trampoline that has grown the stack keeps the link register in the first new word. */
static void put_link_rule(byte_vec *area, bool is_saved)
{
	if (is_saved)
		put_bytes(area, DW_CFA_offset | UNWIND_RETURN_ADDRESS, 2);
	else
		put_bytes(area, DW_CFA_same_value, UNWIND_RETURN_ADDRESS);
}

static void put_row(struct describer *describer, const struct origin *row,
		    const struct origin *before)
{
	uint64_t advance = before ? row->place - before->place : 0;
	byte_vec *area = describer->area;

	if (advance < DW_CFA_advance_loc) {
		vec_push(area, DW_CFA_advance_loc | advance);
	} else {
		vec_push(area, DW_CFA_advance_loc4);
		bytes_put_fixed(area, advance, sizeof(uint32_t));
	}
	if (row->growth != (before ? before->growth : 0)) {
		vec_push(area, DW_CFA_def_cfa_offset);
		bytes_put_number(area, row->growth + RETURN_SLOT);
		if (HAS_LINK_REGISTER)
			put_link_rule(area, row->growth);
	}
	if (before && row->instruction == before->instruction)
		return;
	put_bytes(area, DW_CFA_val_expression, UNWIND_IP);
	put_bytes(area, 1 + sizeof(uint64_t), DW_OP_const8u);
	put_address(describer, describer->patches->code.items[0].start + row->instruction);
}

/* Sets the field at `at` to the distance from `base` to a row's place. */
static void set_place(struct describer *describer, size_t at, size_t base, const struct origin *row,
		      bool is_island)
{
	set_word(describer->area, at, row->place - base);
	if (is_island)
		vec_push(&describer->patches->area_fields, at);
}

static void put_description(struct describer *describer, const struct origin *rows, size_t count,
			    uint64_t end, bool is_island)
{
	byte_vec *area = describer->area;
	size_t start = area->count, place = start + 2 * sizeof(uint32_t);

	bytes_put_fixed(area, 0, sizeof(uint32_t));
	bytes_put_fixed(area, area->count - describer->common, sizeof(uint32_t));
	bytes_put_fixed(area, 0, sizeof(uint32_t));
	set_place(describer, place, place, rows, is_island);
	bytes_put_fixed(area, end - rows->place, sizeof(uint32_t));
	vec_push(area, 0); /* it has no further data */
	for (size_t i = 0; i < count; i++)
		put_row(describer, &rows[i], i ? &rows[i - 1] : NULL);
	end_entry(area, start);
}

/* Only an island's first byte is described, since a return address may lie just behind it. */
static size_t put_table(struct describer *describer, const origin_vec *rows, bool of_islands)
{
	size_t each = of_islands ? 1 : ROWS_A_DESCRIPTION, count = (rows->count + each - 1) / each;
	byte_vec *area = describer->area;
	size_t start = area->count;
	struct frame_table table = {
		1,
		{ RELATIVE, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4 },
		(int32_t)(describer->common - start - offsetof(struct frame_table, descriptions)),
		count
	};

	vec_append(area, &table, sizeof(table));
	for (size_t i = 0; i < count; i++)
		bytes_put_fixed(area, 0, sizeof(*table.entries));
	align(area);
	for (size_t i = 0; i < count; i++) {
		const struct origin *first = &rows->items[i * each];
		size_t entry = start + sizeof(table) + i * sizeof(*table.entries);
		bool last = i + 1 == count;

		set_place(describer, entry, start, first, of_islands);
		set_word(area, entry + sizeof(uint32_t), area->count - start);
		put_description(describer, first, last ? rows->count - i * each : each,
				of_islands ? first->place + 1 :
				last	   ? describer->patches->description :
					     first[each].place,
				of_islands);
	}
	return start;
}

static int compare_entries(const void *left, const void *right)
{
	const struct moved_entry *a = left, *b = right;

	return compare_numbers(a->instruction, b->instruction);
}

static struct area_table put_entries(struct patches *patches)
{
	struct area_table table = { patches->area.count,
				    patches->entries.count + patches->late_entries.count };
	const struct moved_entry *entries = patches->entries.items;
	size_t done = 0;

	vec_sort(&patches->late_entries, compare_entries);
	vec_each(late, &patches->late_entries) {
		size_t first = done;

		while (done < patches->entries.count && compare_entries(&entries[done], late) < 0)
			done++;
		vec_append(&patches->area, entries + first, (done - first) * sizeof(*entries));
		vec_append(&patches->area, late, sizeof(*late));
	}
	vec_append(&patches->area, entries + done,
		   (patches->entries.count - done) * sizeof(*entries));
	return table;
}

static void put_moved(struct patches *patches)
{
	struct area_table copies = { patches->area.count, patches->copies.count }, entries;
	struct area_description *description;

	vec_append(&patches->area, patches->copies.items,
		   patches->copies.count * sizeof(*patches->copies.items));
	entries = put_entries(patches);
	description = (struct area_description *)(patches->area.items + patches->description);
	description->copies = copies;
	description->entries = entries;
	vec_free(&patches->copies);
	vec_free(&patches->entries);
	vec_free(&patches->late_entries);
}

void trampoline_cfi_append(struct patches *patches)
{
	struct describer describer = { patches, &patches->area };
	size_t trampolines, islands, at;

	if (!patches->list.count)
		return;
	vec_sort_by_key(&patches->islands);
	align(&patches->area);
	at = patches->description = patches->area.count;
	put_address(&describer, patches->code.items[0].start);
	bytes_put_fixed(&patches->area,
			vec_last(&patches->code)->start + vec_last(&patches->code)->size -
				patches->code.items[0].start,
			sizeof(uint64_t));
	while (patches->area.count < at + sizeof(struct area_description))
		vec_push(&patches->area, 0);
	put_common(&describer);
	bytes_put_fixed(&patches->area, 0, sizeof(uint64_t)); /* ends a search without the tables */
	trampolines = put_table(&describer, &patches->origins, false);
	islands = put_table(&describer, &patches->islands, true);
	set_word(&patches->area, at + offsetof(struct area_description, trampolines),
		 trampolines - at);
	set_word(&patches->area, at + offsetof(struct area_description, islands), islands - at);
	put_moved(patches);
}
