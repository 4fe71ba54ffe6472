#include "user/plan/analysis/split_prologue.h"

#include "user/plan/analysis/decode.h"

/* No straight stretch of a prologue has more instructions, even after gold has changed it. */
#define LONGEST_RUN 5

/* Passes instructions that leave the stack alone, and the next one. Returns what they write. */
static uint32_t pass_run(const struct module *module, uint64_t address, struct instruction *insn,
			 struct split_prologue *prologue)
{
	uint32_t written = 0;

	for (int i = 0; i <= LONGEST_RUN; i++, address += insn->length) {
		decode_instruction(module, address, insn);
		prologue->instructions[prologue->count++] = address;
		if (insn->kind != INSN_PLAIN || insn->stack_growth)
			break;
		written |= insn->written;
	}
	return written;
}

/* __morestack goes on behind the `ret` that follows the call to it. Returns that place, or 0. */
static uint64_t pass_call(const struct module *module, uint64_t address,
			  struct split_prologue *prologue)
{
	size_t count = prologue->count;
	struct instruction call, ret;

	if (!(SPLIT_STACK_REGISTERS & ~pass_run(module, address, &call, prologue)) &&
	    call.kind == INSN_CALL) {
		decode_instruction(module, call.address + call.length, &ret);
		prologue->instructions[prologue->count++] = ret.address;
		prologue->morestack = call.flags & INSN_INDIRECT ? 0 : call.target;
		if (ret.kind == INSN_RETURN)
			return ret.address + ret.length;
	}
	prologue->count = count;
	return 0;
}

static size_t list_path(const struct module *module, uint64_t address, uint64_t path[LONGEST_RUN])
{
	struct instruction insn;
	size_t count = 0;

	do {
		decode_instruction(module, path[count++] = address, &insn);
		address = insn.kind == INSN_JUMP ? insn.target : address + insn.length;
	} while (count < LONGEST_RUN && !insn.stack_growth && !(insn.flags & INSN_INDIRECT) &&
		 (insn.kind == INSN_PLAIN || insn.kind == INSN_JUMP));
	return count;
}

/* On each path, a function with variable arguments first notes where these are. */
static bool find_body(const struct module *module, uint64_t fast, uint64_t slow,
		      struct split_prologue *prologue)
{
	uint64_t paths[2][LONGEST_RUN];
	size_t counts[] = { list_path(module, fast, paths[0]), list_path(module, slow, paths[1]) };

	for (size_t i = 0; i < counts[0]; i++) {
		for (size_t j = 0; j < counts[1]; j++) {
			if (paths[0][i] != paths[1][j])
				continue;
			prologue->body = paths[0][i];
			while (i)
				prologue->instructions[prologue->count++] = paths[0][--i];
			while (j)
				prologue->instructions[prologue->count++] = paths[1][--j];
			return true;
		}
	}
	return false;
}

bool split_prologue_read(const struct module *module, uint64_t address,
			 struct split_prologue *prologue)
{
	struct instruction test;
	uint64_t next, resumed;

	prologue->count = 0;
	if (!SPLIT_STACK_REGISTERS)
		return false;
	pass_run(module, address, &test, prologue);
	if (test.kind != INSN_BRANCH)
		return false;
	next = test.address + test.length;
	resumed = pass_call(module, test.target, prologue);
	if (resumed)
		return find_body(module, next, resumed, prologue);
	resumed = pass_call(module, next, prologue);
	return resumed && find_body(module, test.target, resumed, prologue);
}
