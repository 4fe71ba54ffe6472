/* What probes and hooks read at a return, and which instructions leave those values intact. */
#pragma once

#include "user/plan/plan.h"

/*
 * Through tail calls, one return may end several functions. So it reads a set of these kinds, and
 * each function takes the one that its layout asks for.
 */
enum result_kind {
	RESULT_WORD = 1 << 0,
	RESULT_STRING = 1 << 1,
	RESULT_STD_STRING = 1 << 2,
	RESULT_VECTOR = 1 << 3,
	RESULT_EXTENDED = 1 << 4,
	/* Counters, which are read at entries too. */
	RESULT_CPU = 1 << 5,
	RESULT_FAULTS = 1 << 6,
	RESULT_MEMORY = 1 << 7,
	RESULT_VARIABLES = 1 << 8,
	RESULT_STACK = 1 << 9, /* a backtrace, read only at entries */
	RESULT_AT_ENTRY = 1 << 15, /* marks a set that is read at an entry */
};

/* 0 if the layout reads nothing. */
uint16_t captures_result_kind(const struct layout *layout);

/* The reads for a set of kinds, lowest first. With a plan, variables are read too. */
struct recipe captures_result_recipe(const struct plan *plan, uint16_t kinds);

/* Whether what a recipe reads is the same after an instruction as before. */
bool captures_survive(const struct recipe *recipe, const struct instruction *insn);
