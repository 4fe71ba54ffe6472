// flags: -O2 -g
// expect: check=8 rare=2
// gcc moves the rare branch to check.cold. That symbol is reached by a jump, so the top of the
// stack holds a local variable and not a return address; a return probe there overwrites it.
#include <stdio.h>
__attribute__((noipa, cold)) long rare(long n)
{
	return 2 * n;
}
__attribute__((noipa)) long check(long n)
{
	volatile long keep[4] = { n, n, n, n };
	if (n % 4 == 3)
		keep[1] = rare(n);
	return keep[0] + keep[1] + keep[2] + keep[3];
}
int main(void)
{
	long sum = 0;
	for (int i = 0; i < 8; i++)
		sum += check(i);
	if (sum != 122) {
		puts("a local variable changed");
		return 1;
	}
	puts("ok");
	return 0;
}
