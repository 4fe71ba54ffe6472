// flags: -O2 -g
// expect: attempt=6 relay=6 parse=6 release=6 after=6
// Half of the calls leave by an exception that runs a destructor and is thrown again.
#include <cstdio>
#define KEEP extern "C" __attribute__((noipa))
static int released, relayed, settled;
KEEP void release()
{
	released++;
}
struct Hold {
	~Hold()
	{
		release();
	}
};
KEEP int parse(int n)
{
	Hold h;
	if (n & 1)
		throw n;
	return n;
}
KEEP int relay(int n)
{
	try {
		return parse(n) + 1;
	} catch (...) {
		relayed++;
		throw;
	}
}
KEEP void after()
{
	settled++;
}
KEEP int attempt(int n)
{
	int r;
	try {
		r = relay(n);
	} catch (int e) {
		r = 100 * e;
	}
	after();
	return r;
}
int main()
{
	int sum = 0;
	for (int i = 0; i < 6; i++)
		sum += attempt(i);
	if (sum != 909 || released != 6 || relayed != 3 || settled != 6)
		return 1;
	puts("ok");
}
