/*
 * A module's restartable sequences. The kernel aborts one by its instructions' addresses, so they
 * must run where they are; and a probe in one could abort it every time.
 */
#pragma once

#include "user/symbols/module.h"

struct sequence {
	uint64_t start, end;
	uint64_t abort; /* its handler, which follows a signature */
};

/* Fills the module's `sequences` and `abort_handlers`. */
void rseq_find(struct module *module);

/* If the instruction overlaps an abort signature, makes it a trap that ends at the handler. */
void rseq_take_signature(const struct module *module, struct instruction *insn);

/* Changes the description of an instruction so that no probe or patch breaks a sequence. */
void rseq_spare(const struct module *module, struct instruction *insn);

/* The jump by which an abort handler soon leaves. It is INSN_INVALID if there is none. */
struct instruction rseq_abort_jump(const struct module *module, const struct sequence *sequence);

/*
 * Whether that jump lies in no function, and leads back to the sequence's. It is then redirected as
 * the function's own jumps are, so its target need not stay in place.
 */
bool rseq_can_redirect(const struct module *module, const struct instruction *jump);
