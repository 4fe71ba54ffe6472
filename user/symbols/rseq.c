#include "user/symbols/rseq.h"

#include "user/symbols/relocations.h"

#define SIGNATURE_BYTES 4
#define LONGEST_SEQUENCE 4096
#define KNOWN_FLAGS 7
#define SMALL_PROGRAM (4 << 20)

/* In instructions: of an abort handler's way out, and of code that fills in a descriptor. */
#define REACH 16

static const uint32_t signature = RSEQ_SIGNATURE;

/* The kernel's, without its alignment. */
struct rseq_cs {
	uint32_t version, flags;
	uint64_t start_ip, post_commit_offset, abort_ip;
};

struct descriptor {
	uint64_t address;
	struct rseq_cs contents;
};

typedef VEC(struct descriptor) descriptor_vec;

static bool follows_signature(const struct module *module, uint64_t address)
{
	struct scanner code = module_code(module, address - SIGNATURE_BYTES);

	return scan_left(&code) > SIGNATURE_BYTES && !memcmp(code.at, &signature, SIGNATURE_BYTES);
}

static void add_sequence(struct module *module, struct sequence sequence)
{
	vec_push(&module->sequences, sequence);
	vec_push(&module->abort_handlers, sequence.abort);
}

/* Some linkers leave 0 in place of the addresses that are to be relocated. */
static void list_candidates(const struct module *module, const struct segment *segment,
			    bool unrelocated_too, descriptor_vec *candidates)
{
	const size_t size = sizeof(struct rseq_cs);

	for (uint64_t at = -segment->address % size; at + size <= segment->size; at += size) {
		struct rseq_cs contents;

		memcpy(&contents, module->image + segment->offset + at, size);
		if (!contents.version && contents.flags <= KNOWN_FLAGS &&
		    contents.post_commit_offset - 1 < LONGEST_SEQUENCE &&
		    (contents.abort_ip ? follows_signature(module, contents.abort_ip) :
					 !contents.start_ip && unrelocated_too))
			vec_push(candidates, { segment->address + at, contents });
	}
}

/* A program that registers its threads itself may choose any signature. */
static void list_declared(const struct module *module, descriptor_vec *candidates)
{
	GElf_Shdr header;
	struct scanner bytes;

	if (!module_section(module, "__rseq_cs", &header))
		return;
	bytes = module_bytes(module, header.sh_addr);
	for (uint64_t at = 0; at + sizeof(struct rseq_cs) <= MIN(header.sh_size, scan_left(&bytes));
	     at += sizeof(struct rseq_cs)) {
		vec_push(candidates, { header.sh_addr + at });
		memcpy(&vec_last(candidates)->contents, bytes.at + at, sizeof(struct rseq_cs));
	}
}

static void relocate(void *context, uint64_t place, uint64_t value)
{
	uint64_t offset = place % sizeof(struct rseq_cs);
	struct descriptor *found;

	if (offset != offsetof(struct rseq_cs, start_ip) &&
	    offset != offsetof(struct rseq_cs, abort_ip))
		return;
	found = vec_find((descriptor_vec *)context, place - offset);
	if (found)
		memcpy((char *)&found->contents + offset, &value, sizeof(value));
}

static void add_described(struct module *module, descriptor_vec *candidates, bool any_signature)
{
	if (candidates->count && !module->fixed_address)
		relocations_each_pointer(module, relocate, candidates);
	vec_each(candidate, candidates) {
		const struct rseq_cs *contents = &candidate->contents;
		struct scanner code = module_code(module, contents->start_ip);

		if (contents->post_commit_offset <= MIN(scan_left(&code), LONGEST_SEQUENCE) &&
		    contents->abort_ip &&
		    (any_signature || follows_signature(module, contents->abort_ip)))
			add_sequence(module,
				     (struct sequence){ contents->start_ip,
							contents->start_ip +
								contents->post_commit_offset,
							contents->abort_ip });
	}
	vec_free(candidates);
}

static uint64_t named_code(const struct module *module, const struct instruction *insn)
{
	return module_takes_address(module, insn) && module_code(module, insn->target).at ?
		       insn->target :
		       0;
}

/* Of a length that is not known, it takes all that a sequence could be. */
static void add_guessed(struct module *module, uint64_t start, uint64_t abort)
{
	struct instruction insn = module_decode(module, start);

	while ((insn.kind == INSN_PLAIN || insn.kind == INSN_BRANCH) &&
	       insn.address - start < LONGEST_SEQUENCE &&
	       (abort < start || insn.address + insn.length <= abort - SIGNATURE_BYTES))
		insn = module_decode(module, insn.address + insn.length);
	if (insn.address != start)
		add_sequence(module, (struct sequence){ start, insn.address, abort });
}

/* Code that fills in a descriptor names the sequence's start near where it names the handler. */
static void find_built(struct module *module, const struct segment *segment,
		       const address_vec *handlers)
{
	uint64_t recent[2 * REACH + 1] = { 0 }, end = segment->address + segment->size;
	struct instruction insn = { segment->address };

	for (size_t i = 0; insn.address + insn.length < end + REACH; i++) {
		uint64_t middle;

		insn = module_decode(module, insn.address + insn.length);
		recent[i % ARRAY_SIZE(recent)] = named_code(module, &insn);
		middle = recent[(i + REACH + 1) % ARRAY_SIZE(recent)];
		if (!middle || !vec_find(handlers, middle))
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(recent); j++)
			if (recent[j] && !vec_find(handlers, recent[j]))
				add_guessed(module, recent[j], middle);
	}
}

/* The C library has the signature too, as the operand with which it registers a thread. */
static bool is_operand(const struct module *module, uint64_t address)
{
	struct instruction insn = module_decode(module, address - 1);

	return insn.flags & INSN_NAMES_NUMBER && insn.length == 1 + SIGNATURE_BYTES;
}

static address_vec list_undescribed_handlers(const struct module *module)
{
	address_vec handlers = { 0 };

	vec_each(segment, &module->segments) {
		const uint8_t *start = module->image + segment->offset, *at = start;

		for (; segment->executable &&
		       (at = memmem(at, start + segment->size - at, &signature, SIGNATURE_BYTES));
		     at++) {
			uint64_t address = segment->address + (at - start);

			if (!vec_find(&module->abort_handlers, address + SIGNATURE_BYTES) &&
			    !is_operand(module, address))
				vec_push(&handlers, address + SIGNATURE_BYTES);
		}
	}
	return handlers;
}

/* Reading a whole file takes long, so libraries and large programs must give a hint. */
static bool deserves_search(const struct module *module)
{
	GElf_Shdr header;
	struct scanner names;

	if ((module->size < SMALL_PROGRAM && module_interpreter(module)) ||
	    !module_section(module, ".dynstr", &header) || header.sh_size <= 1)
		return true;
	names = module_bytes(module, header.sh_addr);
	return names.at && memmem(names.at, MIN(header.sh_size, scan_left(&names)), "__rseq_", 7);
}

void rseq_find(struct module *module)
{
	bool thorough = deserves_search(module);
	descriptor_vec candidates = { 0 };
	address_vec handlers = { 0 };

	list_declared(module, &candidates);
	add_described(module, &candidates, true);
	vec_each(segment, &module->segments)
		if (segment->writable ||
		    (thorough && module->fixed_address && !segment->executable))
			list_candidates(module, segment, thorough && !module->fixed_address,
					&candidates);
	add_described(module, &candidates, false);
	vec_sort_by_key(&module->abort_handlers);
	if (thorough)
		handlers = list_undescribed_handlers(module);
	vec_each(segment, &module->segments)
		if (handlers.count && segment->executable)
			find_built(module, segment, &handlers);
	vec_append(&module->abort_handlers, handlers.items, handlers.count);
	vec_free(&handlers);
	vec_sort_by_key(&module->abort_handlers);
	vec_sort_by_key(&module->sequences);
}

void rseq_take_signature(const struct module *module, struct instruction *insn)
{
	const uint64_t *handler =
		vec_floor(&module->abort_handlers, insn->address + SIGNATURE_BYTES);

	if (handler && *handler > insn->address)
		*insn = (struct instruction){ insn->address, .length = *handler - insn->address,
					      .kind = INSN_TRAP, .probe = PROBE_REFUSED,
					      .reg = NO_REGISTER };
}

static void keep_in_place(struct instruction *insn)
{
	insn->flags = (insn->flags & ~INSN_PADDING) | INSN_IMMOVABLE;
	/* No probe or hook may be deferred past where the kernel can divert the task. */
	if (insn->kind == INSN_PLAIN)
		insn->kind = INSN_SLOW;
}

static void spare_handler(const struct module *module, struct instruction *insn, uint64_t handler)
{

	/* A handler may have a function's symbol, but is never called. */
	if (insn->address == handler && module_function_starting_at(module, handler) == NO_FUNCTION)
		return;
	rseq_take_signature(module, insn);
	keep_in_place(insn);
	insn->probe = PROBE_REFUSED;
}

void rseq_spare(const struct module *module, struct instruction *insn)
{
	uint64_t end = insn->address + insn->length;
	const uint64_t *handler = vec_floor(&module->abort_handlers, end + SIGNATURE_BYTES - 1);

	if (handler && *handler >= insn->address)
		spare_handler(module, insn, *handler);
	for (size_t i = vec_rank(&module->sequences, end);
	     i && module->sequences.items[i - 1].start + LONGEST_SEQUENCE > insn->address; i--) {
		const struct sequence *sequence = &module->sequences.items[i - 1];

		/*
		 * The instruction before a sequence arms it. A task that is preempted between the
		 * two is disarmed, so no jump back from a trampoline may come there.
		 */
		if (insn->address < sequence->end)
			keep_in_place(insn);
		if (insn->address < sequence->end && end > sequence->start)
			insn->probe = PROBE_REFUSED;
	}
}

struct instruction rseq_abort_jump(const struct module *module, const struct sequence *sequence)
{
	struct instruction insn = module_decode(module, sequence->abort);

	for (int steps = 0; steps < REACH && insn.kind == INSN_PLAIN; steps++)
		insn = module_decode(module, insn.address + insn.length);
	if (insn.kind != INSN_JUMP || insn.flags & INSN_INDIRECT)
		insn.kind = INSN_INVALID;
	return insn;
}

bool rseq_can_redirect(const struct module *module, const struct instruction *jump)
{
	const uint64_t *handler = vec_floor(&module->abort_handlers, jump->address);

	if (!handler || jump->kind != INSN_JUMP || jump->length != LONG_JUMP ||
	    module_function_at(module, jump->address) != NO_FUNCTION)
		return false;
	vec_each(sequence, &module->sequences)
		if (sequence->abort == *handler)
			return rseq_abort_jump(module, sequence).address == jump->address &&
			       module_function_at(module, sequence->start) ==
				       module_function_at(module, jump->target);
	return false;
}
