/*
 * Tells which processes may have a hardware shadow stack. A program is planned before its loader
 * turns one on, so this goes by what would turn it on, and errs towards yes.
 */
#pragma once

#include "user/symbols/module.h"

/* Whether a process has one, or its environment asks for one. 0 stands for any process. */
bool shadow_stack_in_process(uint64_t id);

/* Whether the program turns one on itself, or would get one if uktrace launched it. */
bool shadow_stack_in_program(const struct module *program);

/* Has the module's plans leave alone the calls that a shadow stack needs to see. */
void shadow_stack_protect(struct module *module);
