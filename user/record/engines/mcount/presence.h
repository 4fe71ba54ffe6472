/*
 * A word in shared memory that holds the recorder's id while it lives. The kernel clears it at the
 * recorder's death, as it does for a robust mutex. But such a mutex would keep pointers there,
 * which the traced program could aim at any of the recorder's memory.
 */
#pragma once

#include <stdint.h>

/* The calling thread can hold no robust mutex afterwards. */
void presence_show(uint32_t *word);
void presence_end(uint32_t *word);
