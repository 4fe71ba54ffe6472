/* Hashes several numbers into one table key. Two lists collide about once in 2^64 pairs. */
#pragma once

#include <stdint.h>

static inline uint64_t key_mix(uint64_t key, uint64_t number)
{
	key = (key * 0x9e3779b97f4a7c15ULL + number + 1) * 0xbf58476d1ce4e5b9ULL;
	return key ^ key >> 29;
}
