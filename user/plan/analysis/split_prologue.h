/*
 * With -fsplit-stack, a function that lacks room calls __morestack, which calls the function's
 * *body* on another segment of the stack. The prologue is left alone, and the body is traced.
 */
#pragma once

#include "user/symbols/module.h"

#define LONGEST_SPLIT_PROLOGUE 32

struct split_prologue {
	uint64_t body;
	uint64_t morestack; /* 0 if it is called through a pointer */
	uint64_t instructions[LONGEST_SPLIT_PROLOGUE];
	size_t count;
};

/* Returns false if the function at an address has no such prologue. */
bool split_prologue_read(const struct module *module, uint64_t address,
			 struct split_prologue *prologue);
