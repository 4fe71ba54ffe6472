/* Has the C library allocate for it, and frees some of that. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

static void *volatile block;

KEEP void forget(void)
{
	char *text;

	block = strdup("twelve bytes");
	block = asprintf(&text, "%d", 1234) < 0 ? NULL : text;
	block = fopen("/dev/null", "r");
	block = aligned_alloc(64, 640);
	WORK();
}

KEEP void read_lines(int frees)
{
	FILE *file = fopen("/proc/self/status", "r");
	char *line = malloc(2);
	size_t size = 2;

	getline(&line, &size, file); /* which moves the block */
	fclose(file);
	if (frees)
		free(line);
	WORK();
}

KEEP void tidy(void)
{
	void *aligned;

	block = strdup("freed");
	free(block);
	block = realloc(NULL, 30);
	free(block);
	read_lines(1);
	if (!posix_memalign(&aligned, 64, 64))
		block = aligned;
	WORK();
}

int main(void)
{
	forget();
	tidy();
	read_lines(0);
	return 0;
}
