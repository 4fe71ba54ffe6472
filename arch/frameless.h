/* Only with HAS_LINK_REGISTER: calls for which the caller makes no frame. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Where the code goes if it begins with a call around which the return address is kept in another
 * register; otherwise 0.
 */
uint64_t arch_frameless_callee(const uint8_t *code, size_t size, uint64_t address);
