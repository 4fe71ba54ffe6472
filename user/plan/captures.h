/* Which probes and hooks read values, and how far they can be put off without missing them. */
#pragma once

#include "arch/instruction.h"
#include "user/plan/layouts.h"

/*
 * One return may end several functions, through tail calls. So it reads a set of these, and each
 * function takes the one that its layout asks for.
 */
enum result_kind {
	RESULT_WORD = 1 << 0,
	RESULT_STRING = 1 << 1,
	RESULT_STD_STRING = 1 << 2,
	RESULT_VECTOR = 1 << 3,
	RESULT_EXTENDED = 1 << 4,
};

/* 0 if the layout reads nothing. */
uint8_t captures_result_kind(const struct layout *layout);

/* One read for each kind in the set, lowest first. */
struct recipe captures_result_recipe(uint8_t kinds);

/* Whether what a recipe reads is the same after an instruction as before. */
bool captures_survive(const struct recipe *recipe, const struct instruction *insn);
