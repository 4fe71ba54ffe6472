// flags: -O2 -g -mavx2
// expect: wide=20000 pair=20000 scalar=20000 extended=20000
// Values live in ymm0-1, xmm0:xmm1 and st0 at entry and return. Enough calls to fill several
// buffers.
#include <immintrin.h>
#include <stdio.h>
#define KEEP __attribute__((noipa))
struct two {
	double lo, hi;
};
KEEP __m256d wide(__m256d a, __m256d b)
{
	return _mm256_add_pd(a, b);
}
KEEP struct two pair(double x)
{
	return (struct two){ x - 1, x + 1 };
}
KEEP double scalar(double a, float b)
{
	return a * b;
}
KEEP long double extended(long double x)
{
	return x / 4;
}
static __m256d out;
int main(void)
{
	int bad[4] = { 0 };
	for (int i = 0; i < 20000; i++) {
		out = wide(_mm256_set1_pd(i), _mm256_setr_pd(1, 2, 3, 4));
		bad[0] += out[0] != i + 1 || out[1] != i + 2 || out[2] != i + 3 || out[3] != i + 4;
		struct two t = pair(i);
		bad[1] += t.lo != i - 1 || t.hi != i + 1;
		bad[2] += scalar(i, 0.5f) * 2 != i;
		bad[3] += extended(i) * 4 != i;
	}
	if (bad[0] | bad[1] | bad[2] | bad[3]) {
		printf("wrong results: wide=%d pair=%d scalar=%d extended=%d\n", bad[0], bad[1],
		       bad[2], bad[3]);
		return 1;
	}
	puts("ok");
	return 0;
}
