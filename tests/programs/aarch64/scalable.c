/* Arguments in the parts of SVE's registers that a system call clears. */
#include <arm_sve.h>

#include "scenario.h"

KEEP long total(const char *what, svbool_t chosen, svint32_t numbers)
{
	return svaddv(chosen, numbers);
}

int main(void)
{
	long half = (long)svcntw() / 2;

	CHECK(half > 2);
	return total("even lanes", svptrue_b64(), svindex_s32(0, 1)) != half * (half - 1);
}
