/* Functions that the C library calls. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "scenario.h"

LEAF(leaf)

static int comparisons;

KEEP int compare(const void *a, const void *b)
{
	comparisons++;
	return *(const int *)a - *(const int *)b;
}

/* Prints how many comparisons there were. */
SCENARIO(sort_directly)
{
	int numbers[] = { 5, 3, 8, 1, 9, 2, 7, 4 };

	qsort(numbers, 8, sizeof(*numbers), compare);
	printf("%d\n", comparisons);
	return 0;
}

/* No reading of the code shows that this pointer reaches the library. */
int (*volatile hidden)(const void *, const void *) = compare;

SCENARIO(sort_through_data)
{
	int numbers[] = { 5, 3, 8, 1, 9, 2, 7, 4 };

	qsort(numbers, 8, sizeof(*numbers), hidden);
	printf("%d\n", comparisons);
	return 0;
}

KEEP void initialise(void)
{
	leaf();
}

static volatile char untouched[1 << 20];

LEAF(after_fault)

KEEP int compare_after_fault(const void *left, const void *right)
{
	untouched[sizeof(untouched) / 2] = 1;
	after_fault();
	return 0;
}

SCENARIO(sort_with_fault)
{
	int pair[2] = { 0 };

	qsort(pair, 2, sizeof(*pair), compare_after_fault);
	return 0;
}

SCENARIO(run_once)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, initialise);
	pthread_once(&once, initialise);
	return 0;
}
