/* The constants in which processors differ. Assembly language can include this too. */
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/traits.h"
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#include "arch/aarch64/traits.h"
#else
#error uktrace supports x86-64 and little-endian aarch64
#endif

/*
 * A frame is known by the word below its frame address, where x86-64 has the return address. With a
 * link register, a function that has no frame does not move the stack pointer below that word. The
 * engines then report a stack pointer that is UNPUSHED_SLOT lower, as if it had.
 */
#define RETURN_SLOT 8
#define UNPUSHED_SLOT (HAS_LINK_REGISTER ? RETURN_SLOT : 0)
#define PUSHED_SLOT (RETURN_SLOT - UNPUSHED_SLOT)
