#include "user/model/stats/distribution.h"

#include <stdlib.h>

#include "user/base/memory.h"

/* A log-linear histogram: a bucket is a duration's leading bits, its octave the bits dropped. */
#define KEPT_BITS 8
#define STEPS (1 << KEPT_BITS)

void distribution_add(struct distribution *distribution, uint64_t duration)
{
	unsigned octave = 64 - KEPT_BITS - __builtin_clzll(duration | (STEPS - 1));
	double distance = (double)duration - distribution->mean;

	if (!distribution->octaves[octave])
		distribution->octaves[octave] = allocate_array(uint64_t, STEPS);
	distribution->octaves[octave][duration >> octave]++;
	distribution->mean += distance / (double)++distribution->count;
	distribution->squares += distance * ((double)duration - distribution->mean);
}

void distribution_free(struct distribution *distribution)
{
	for (unsigned octave = 0; octave < DISTRIBUTION_OCTAVES; octave++)
		free(distribution->octaves[octave]);
}

uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent)
{
	uint64_t rank = (distribution->count * percent + 99) / 100, seen = 0;

	for (unsigned octave = 0; octave < DISTRIBUTION_OCTAVES; octave++) {
		for (uint64_t step = 0; distribution->octaves[octave] && step < STEPS; step++) {
			seen += distribution->octaves[octave][step];
			if (seen >= rank)
				return (step << octave) + (1ULL << octave) / 2;
		}
	}
	return 0;
}

/* The square root is found bit by bit, to avoid linking libm. */
uint64_t distribution_deviation(const struct distribution *distribution)
{
	double mean = distribution->mean, square;
	uint64_t doubled = 0;

	if (mean <= 0)
		return 0;
	square = 4e8 * distribution->squares / (double)distribution->count / (mean * mean);
	for (uint64_t bit = 1ULL << 48; bit; bit >>= 1)
		if ((double)(doubled | bit) * (double)(doubled | bit) <= square)
			doubled |= bit;
	return (doubled + 1) / 2;
}
