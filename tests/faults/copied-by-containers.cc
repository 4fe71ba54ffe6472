// flags: -O0
// expect: main=1 first=1 second=1 third=1
/* Unoptimized code passes a function's address through many calls, and through structures. */
#include <cstdio>
#include <cstring>
#include <string>
#include <sys/uio.h>
#include <unistd.h>
#include <vector>

#define SIZE 8
#define TABLE(name)                                                                            \
	__asm__(".text\n.type " #name ", @function\n" #name ":\n"                              \
		".byte 0x55, 0x53, 0x90, 0x90, 0x90, 0x5b, 0x5d, 0xc3\n.size " #name ", 8\n"); \
	extern "C" const char name[]

static const char expected[] = "\x55\x53\x90\x90\x90\x5b\x5d\xc3";

TABLE(for_vector);

bool first()
{
	std::vector<char> copy(for_vector, for_vector + SIZE);

	return !memcmp(copy.data(), expected, SIZE);
}

TABLE(for_string);

bool second()
{
	return std::string(for_string, SIZE) == expected;
}

TABLE(for_writev);

bool third()
{
	iovec span = { (void *)for_writev, SIZE };
	char copy[SIZE];
	int ends[2];

	return !pipe(ends) && writev(ends[1], &span, 1) == read(ends[0], copy, SIZE) &&
	       !memcmp(copy, expected, SIZE);
}

int main()
{
	return !first() || !second() || !third() || puts("ok") < 0;
}
