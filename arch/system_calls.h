/* Recognises system calls in machine code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The instruction's bytes. */
extern const uint8_t arch_system_call[];
extern const size_t arch_system_call_length;

/* The register that has the call's number, as in `struct instruction`. */
extern const uint8_t arch_call_number_register;

/* Whether the code begins by putting a constant into that register. */
bool arch_sets_call_number(const uint8_t *code, size_t size, uint32_t *number);
