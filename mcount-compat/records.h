/*
 * The slow path of writing a record, which also sets up the fast path. A signal handler may run it
 * again at any point, so each change of a cursor is one instruction.
 */
#pragma once

#include "mcount-compat/runtime.h"

/* Writes a record of a HOOK_ kind, and a HOOK_DATA behind it unless `data` is NULL. */
void records_put(uint32_t kind, uint64_t payload, uint64_t return_address, const uint64_t *data);
void records_put_gap(enum gap_cause cause, uint64_t address);
hook_handler records_put_hook, records_put_pair;

/* Has new libraries patched, and records a gap if the recorder does not answer. */
void records_update_libraries(void);
