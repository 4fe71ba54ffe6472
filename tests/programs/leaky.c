/* Frees some of its memory. */
#include <stdlib.h>

#include "scenario.h"

static void *volatile block;

KEEP void forget(void)
{
	block = malloc(100);
	WORK();
}

KEEP void grow(void)
{
	block = calloc(4, 8);
	block = realloc(block, 5000);
	WORK();
}

KEEP void tidy(void)
{
	block = malloc(77);
	free(block);
	WORK();
}

int main(void)
{
	for (int i = 0; i < 3; i++) {
		forget();
		tidy();
	}
	grow();
	return 0;
}
