/* What a module's call-frame information and exception tables say about its code. */
#pragma once

#include "user/symbols/module.h"

struct frame_description {
	uint64_t address, size;
	uint64_t exception_table; /* 0 if there is none */
};

typedef VEC(struct frame_description) frame_description_vec;

/* Appends the stretches of code that .eh_frame describes, in its order. */
void call_frames_list(const struct module *module, frame_description_vec *list);

/* How the caller's registers are found at an address, for libdw; or NULL. The caller frees it. */
struct Dwarf_Frame_s *call_frames_rules(struct module *module, uint64_t address);

/* The same from .debug_frame, which is all that Go writes. */
struct Dwarf_Frame_s *call_frames_debug_rules(struct module *module, uint64_t address);

/* Whether the stack already holds more than a return address when `address` is reached. */
bool call_frames_inside_frame(struct module *module, uint64_t address);

/* Whether the frame pointer's register is known to be free for other uses there. */
bool call_frames_omits_frame_pointer(struct module *module, uint64_t address);

/* Whether the function there may have nothing of its own on the stack. */
bool call_frames_is_frameless(struct module *module, uint64_t address);

/*
 * Appends the landing pads of a function or a fragment. `tables` has, in order, the exception
 * tables of at least its other fragments, since its own table's size may claim to include them.
 */
void call_frames_landing_pads(const struct module *module, const struct function *function,
			      const address_vec *tables, address_vec *pads);
