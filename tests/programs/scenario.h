/*
 * What the traced programs share. A file may hold several scenarios: the harness builds
 * FILE:NAME by renaming the scenario NAME to main.
 */
#pragma once

#ifdef __cplusplus
#define PLAIN_NAME extern "C"
#else
#define PLAIN_NAME
#endif

/* A function that stays one under its own name, and is really called, at any optimisation. */
#ifdef __clang__
#define KEEP PLAIN_NAME __attribute__((noinline, used))
#else
#define KEEP PLAIN_NAME __attribute__((noipa))
#endif

/* Code that never shows as a call. */
#define INLINE static inline __attribute__((always_inline, unused))

#define SCENARIO(name) int name(int argc, char **argv)

static volatile unsigned sink;

/* An effect that the compiler must keep. After a call, it prevents a tail call. */
#define WORK() ((void)(sink = 1))

#define LEAF(name)           \
	KEEP void name(void) \
	{                    \
		WORK();      \
	}

/* Fails without a call, so that it adds nothing to the graph. */
#define CHECK(condition) ((condition) ? (void)0 : __builtin_trap())
