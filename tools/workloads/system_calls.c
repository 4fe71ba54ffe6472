/* Makes N cheap system calls. */
#include <stdlib.h>
#include <unistd.h>

#include "timing.h"

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 100000;
	long long start = NOW_NS();

	while (count--)
		getppid();
	PRINT_ELAPSED(start);
	return 0;
}
