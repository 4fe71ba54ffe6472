/* What every unit test includes: cmocka, the headers that it needs first, and seeded numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* user/base/error.h has a function of the first name, and cmocka's second would call it. */
#undef fail
#undef fail_msg
#define fail_msg(format, ...) (print_error(format "\n", ##__VA_ARGS__), _fail(__FILE__, __LINE__))

/* The same sequence on every run, so that a failure repeats. */
static inline uint64_t next_random(void)
{
	static uint64_t state = 0x2545f4914f6cdd1d;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

/* Checks a string, and frees it. */
#define assert_text(allocated, expected)              \
	do {                                          \
		char *text_ = (allocated);            \
		assert_string_equal(text_, expected); \
		free(text_);                          \
	} while (0)

#define TEST(name) static void name(void **state __attribute__((unused)))
