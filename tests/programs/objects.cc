// How C++ passes objects: in registers if they are trivial, and otherwise by address.
#include <string>

#include "scenario.h"

#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")

#ifdef __clang__
#define METHOD __attribute__((noinline, used))
#else
#define METHOD __attribute__((noipa))
#endif

enum class side : char {
	left,
	right
};

struct empty {
};

struct plain {
	plain(const plain &) = default;
	~plain() = default;
	long a, b;
	static int instances;
};

struct owner {
	~owner()
	{
		WORK();
	}
	long a, b;
};

struct copied {
	copied() = default;
	copied(const copied &other) : a(other.a)
	{
	}
	double a = 0;
};

struct holder {
	owner inner;
};

struct base {
	int number = 0;
};

struct derived : virtual base {
	__attribute__((noinline, used)) explicit derived(int first)
	{
		number = first;
	}

	METHOD owner make(int first, side which) const
	{
		USE(this);
		USE(which);
		return { first, 0 };
	}
};

KEEP int take_trivial(empty, int a, plain object, int b)
{
	WORK();
	return a + (int)object.b + b;
}

KEEP int take_others(owner first, int a, copied second, int b, holder third, int c)
{
	USE(&first);
	USE(&second);
	USE(&third);
	return a + b + c;
}

namespace text
{
METHOD std::string join(std::string first, const std::string &second, int count)
{
	USE(count);
	return first.append(second);
}

template <typename... Items> METHOD int pack(Items... items)
{
	int sum = 0;

	for (int item : { static_cast<int>(items)... })
		sum += item;
	WORK();
	return sum;
}
} // namespace text

int main()
{
	derived object(1);

	object.make(2, side::right);
	take_trivial({}, 3, { 0, 0 }, 4);
	take_others({}, 5, {}, 6, {}, 7);
	text::join("short", " and one that is too long for the object", 8);
	text::pack(9, 'a', 10L);
	return 0;
}
