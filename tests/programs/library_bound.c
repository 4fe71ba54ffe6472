/* Spends its time in a library that was built from shares.c. */
#include <stdlib.h>
#include <unistd.h>

void burn(int milliseconds);

/* With no argument, it runs until it is killed. */
int main(int argc, char **argv)
{
	if (argc > 1) {
		burn(atoi(argv[1]));
		return 0;
	}
	if (write(1, "ready\n", 6) != 6)
		return 1;
	for (;;)
		burn(10);
}
