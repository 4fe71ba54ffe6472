/* Has an instruction of no known extension, with an operand that looks like pushes. It never runs.
 */
#include <stdio.h>

__attribute__((noipa)) int newer(int runs)
{
	if (runs)
		__asm__ volatile(".byte 0x62, 0xf7, 0x74, 0x18, 0x81, 0xc0; .long 0x55555555");
	return 1;
}

int main(int argc, char **argv)
{
	int (*volatile pointer)(int) = newer;

	printf("%d\n", pointer(argc > 1));
	return 0;
}
