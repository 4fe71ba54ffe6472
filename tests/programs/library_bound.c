/* Spends its time in a library that was built from shares.c. */
#include <unistd.h>

void burn(int milliseconds);
void middle(void);

/* The argument is `long` or `short`. With none, it runs until it is killed. */
int main(int argc, char **argv)
{
	if (argc > 1) {
		if (*argv[1] == 'l')
			middle();
		else
			burn(0);
		return 0;
	}
	if (write(1, "ready\n", 6) != 6)
		return 1;
	for (;;)
		burn(10);
}
