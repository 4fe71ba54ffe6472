/* The state that the steps of call_graph_build() share. */
#pragma once

#include "user/plan/analysis/call_graph.h"
#include "user/plan/analysis/pointer_uses.h"

/* A call or jump between two symbols' code, before it is known which of them are fragments. */
struct reference {
	uint32_t from, to;
	uint64_t target;
	uint8_t kind; /* enum edge_kind */
	bool to_start;
	uint32_t next; /* of a call: where it returns to, from the start of `from` */
};

/* An address, and the instruction `at` that has it as an operand. */
struct address_ref {
	uint64_t address, at;
};

typedef VEC(struct address_ref) address_ref_vec;

/* The size of a cache of call targets: most calls go to a few functions, and lookups are slow. */
#define KNOWN_DESTINATIONS 4093

struct destination {
	uint64_t target;
	uint32_t function;
};

struct graph_builder {
	struct module *module;
	struct call_graph *call_graph;
	struct range text; /* from the first section of code to the last */
	slot_vec slots; /* that hold addresses of code, by place */
	VEC(struct reference) references;
	address_ref_vec data_refs; /* addresses outside the code */
	address_ref_vec code_refs;
	address_ref_vec loads; /* from anywhere, by an address in the instruction */
	VEC(struct pointer_source) return_addresses; /* where functions fetch their own */
	struct destination destinations[KNOWN_DESTINATIONS];
};

static inline struct facts *facts_of(const struct graph_builder *builder, uint32_t function)
{
	return &builder->call_graph->facts.items[function];
}

static inline const struct function *function_of(const struct graph_builder *builder,
						 uint32_t index)
{
	return &builder->module->functions.items[index];
}

/* The end counts too, since a range of code may end there. */
static inline bool is_in_text(const struct graph_builder *builder, uint64_t address)
{
	return address - builder->text.start <= builder->text.end - builder->text.start;
}

/* Notes that a pointer may lead to an address: to a function, or to a label inside one. */
static inline void graph_builder_note_pointer(struct graph_builder *builder, uint64_t address,
					      bool may_be_label)
{
	uint32_t function = module_function_at(builder->module, address);

	if (function == NO_FUNCTION)
		return;
	if (builder->module->functions.items[function].address == address)
		facts_of(builder, function)->flags |= FACT_ADDRESS_TAKEN;
	else if (may_be_label)
		vec_push(&builder->call_graph->labels, address);
}
