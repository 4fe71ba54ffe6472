/* Calls a library that is written in Go. */
#include <stdio.h>

int Deep(int n);

int main(void)
{
	printf("%d\n", Deep(20000));
	return 0;
}
