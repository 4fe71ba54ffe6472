/* The fields of A64 instructions, and the few instructions that are known as a whole. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define WIDTH 4

#define FRAME_POINTER 29
#define LINK_REGISTER 30
#define STACK_POINTER 31 /* or the zero register, by the instruction */

#define NOP 0xd503201fU
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU
#define SVC_0 0xd4000001U

#define PAGE_BITS 12 /* of adrp, whatever the kernel's pages are */

static inline uint32_t word_at(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static inline uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline int64_t sign_extended(uint64_t value, unsigned count)
{
	return (int64_t)(value << (64 - count)) >> (64 - count);
}

static inline int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	return sign_extended(bits(word, lowest, count), count);
}

/* The register that is written, loaded, stored or tested; and the first one that is read. */
static inline uint8_t register_d(uint32_t word)
{
	return bits(word, 0, 5);
}

static inline uint8_t register_n(uint32_t word)
{
	return bits(word, 5, 5);
}

static inline bool is_adr(uint32_t word)
{
	return (word & 0x9f000000) == 0x10000000;
}

static inline bool is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* Of adr in bytes, and of adrp in pages. */
static inline int64_t adr_distance(uint32_t word)
{
	return sign_extended(bits(word, 5, 19) << 2 | bits(word, 29, 2), 21);
}

static inline bool is_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

/* cbz, cbnz, tbz and tbnz, which look at a register instead of at the flags. */
static inline bool tests_register(uint32_t word)
{
	return (word & 0x7c000000) == 0x34000000;
}

static inline bool tests_bit(uint32_t word)
{
	return (word & 0x7e000000) == 0x36000000;
}

static inline bool is_bti(uint32_t word)
{
	return (word & 0xffffff3f) == 0xd503241f;
}

static inline bool signs_link(uint32_t word)
{
	return word == PACIASP || word == PACIBSP;
}
