/* Has blocks that only a jump table or an exception table leads to, with a frame and without. */
#include <cstdio>

#define KEEP extern "C" __attribute__((noinline))

static volatile int sink;

KEEP int even(int number)
{
	sink = number;
	return number;
}

KEEP int odd(int number)
{
	sink = -number;
	return 2 * number;
}

KEEP void fail(int number)
{
	if (sink != 12345)
		throw number;
}

KEEP void clean(void)
{
	sink = sink + 1;
}

struct Guard {
	~Guard()
	{
		clean();
	}
};

KEEP int route(int number)
{
	Guard guard;

	switch (number % 6) {
	case 0:
		return even(number) + 1;
	case 1:
		return odd(number) + 2;
	case 2:
		return even(number) * 3;
	case 3:
		return odd(number) * 5;
	case 4:
		fail(number);
		return 9;
	default:
		return 7;
	}
}

KEEP int frameless(int number)
{
	for (int i = 0; i < number; i++)
		switch ((i + number) % 7) {
		case 0:
			sink = sink + 3;
			break;
		case 1:
			sink = sink ^ 5;
			break;
		case 2:
			sink = sink * 7;
			break;
		case 3:
			sink = i;
			break;
		case 4:
			sink = sink - i;
			break;
		default:
			sink = 0;
		}
	return number;
}

int main(int count, char **)
{
	int sum = 0;

	for (int i = 0; i < (count > 1 ? 2 : 12); i++) {
		sum += frameless(i);
		try {
			sum += route(i);
		} catch (int number) {
			sum += number;
		}
	}
	printf("%d\n", sum);
	return 0;
}
