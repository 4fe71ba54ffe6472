/* An instrumented program with one function that is not, and one that is inlined. */
#include "scenario.h"

LEAF(leaf)

INLINE void inlined(void)
{
	leaf();
}

#ifdef __clang__
#define NO_XRAY __attribute__((xray_never_instrument))
#else
#define NO_XRAY
#endif

KEEP NO_XRAY __attribute__((no_instrument_function, patchable_function_entry(0))) void bare(void)
{
	leaf();
	WORK();
}

int main(void)
{
	bare();
	inlined();
	return 0;
}
