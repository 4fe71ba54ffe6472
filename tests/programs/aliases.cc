/* Functions with several names: aliases, versions, constructors, and twins that a linker folds. */
#define KEEP __attribute__((noinline, used))

static volatile long sink;

extern "C" {
KEEP long helper(long n)
{
	return sink + n + 1;
}

KEEP long impl(long n)
{
	return helper(n) * 3;
}

long public_name(long) __attribute__((alias("impl")));

KEEP const char *name_of(const char *text)
{
	return text + sink;
}

KEEP long weigh(long grams)
{
	return grams + sink;
}
}

struct Label {
	const char *text;
	KEEP Label(const char *given);
};

struct Weight {
	long grams;
	KEEP Weight(long given);
};

Label::Label(const char *given) : text(given)
{
}

Weight::Weight(long given) : grams(given)
{
}

int main()
{
	long (*volatile by_alias)(long) = public_name;
	Weight weight(1000);

	return by_alias(1) != 6 || weigh(weight.grams) != 1000;
}
