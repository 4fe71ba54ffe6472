/* C++ names: a namespace, a template, a constructor and an operator. */
#define MEMBER __attribute__((noinline))

namespace shop
{
template <typename T> struct basket {
	volatile T total;

	MEMBER basket() : total(0)
	{
	}

	MEMBER void operator+=(T price)
	{
		total = total + price;
	}
};
} // namespace shop

int main()
{
	shop::basket<int> basket;

	basket += 3;
	return basket.total != 3;
}
