// Arguments and results of every kind that uftrace records.
#include <fcntl.h>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

enum color {
	RED,
	GREEN = 5,
	BLUE = 8
};

struct big {
	long a, b, c;
};

struct small {
	int a;
};

int global;

void a()
{
}

namespace space
{
template <typename T> struct box {
	T content;

	T get() const
	{
		return content;
	}
};
} // namespace space

long integers(int one, long two, char, unsigned, short, bool)
{
	return one + two;
}

long registers(long first, long, long, long, long, long)
{
	a();
	return first;
}

double reals(float one, double two, long double)
{
	return one + two;
}

const char *strings(const char *text, std::string) // NOLINT(performance-unnecessary-value-param)
{
	return text;
}

color colors(color first, color, color)
{
	return first;
}

small structures(big, small second)
{
	return second;
}

void *pointers(void (*)(), int *second, void *)
{
	return second;
}

void thrower()
{
	throw 1;
}

int main(int argc, char **argv)
{
	integers(-1, 1234567, 'x', 4000000000U, -3, true);
	integers(100000, -100001, '\n', 100001, 3, false);
	registers(-1, 100000, 100001, 0xffffffff, -100000, 0);
	registers(5, 8, 255, 65, 0, 0xffff0001);
	reals(1.5F, -2.25e10, -3.125L);
	strings(argc > 1 ? argv[1] : "plain", "short");
	strings(nullptr, std::string(200, 'z'));
	colors(RED, static_cast<color>(13), static_cast<color>(7));
	structures({ 1, 2, 3 }, { 4 });
	pointers(a, &global, nullptr);
	close(open("/dev/null", O_RDWR | O_CLOEXEC));
	munmap(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	try {
		thrower();
	} catch (int) {
		global = space::box<int>{ 1 }.get();
	}
	return 0;
}
