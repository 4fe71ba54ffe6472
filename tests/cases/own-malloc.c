// flags: -O2 -g -fno-builtin -pthread
// expect: worker=1 job=20
// The program supplies its own locked allocator, and a traced helper runs while the lock is held.
// The entry points are not instrumented, as with a prebuilt allocator, so the helper is the new
// thread's first traced call under -pg. A tracer that allocates there re-enters the lock.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
#define PLAIN __attribute__((noipa, no_instrument_function))
static char arena[256 << 20] __attribute__((aligned(16)));
static size_t used;
static int lock;
static __thread int inside;
KEEP char *carve(size_t n)
{
	char *p = arena + used;
	used += (n + 31) & ~15ul;
	return used > sizeof arena ? NULL : p;
}
PLAIN void *malloc(size_t n)
{
	if (inside++) {
		(void)!write(1, "allocator re-entered\n", 21);
		_exit(1);
	} /* a real lock would hang */
	while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
		;
	char *p = carve(n);
	__atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
	inside--;
	if (!p)
		return NULL;
	*(size_t *)p = n;
	return p + 16;
}
PLAIN void free(void *p)
{
}
PLAIN void *calloc(size_t a, size_t b)
{
	return malloc(a * b);
} /* never reused, so still zero */
PLAIN void *realloc(void *old, size_t n)
{
	size_t had = old ? ((size_t *)old)[-2] : 0;
	void *p = malloc(n);
	if (p && had)
		memcpy(p, old, had < n ? had : n);
	return p;
}
KEEP int job(int n)
{
	int *p = malloc(sizeof *p);
	*p = n;
	return *p;
}
KEEP void worker(int *sum)
{
	for (int i = 0; i < 20; i++)
		*sum += job(i);
}
PLAIN void *begin(void *sum)
{
	free(malloc(8));
	worker(sum);
	return NULL;
}
int main(void)
{
	pthread_t t;
	int sum = 0;
	if (pthread_create(&t, NULL, begin, &sum) || pthread_join(t, NULL) || sum != 190)
		return 1;
	puts("ok");
	return 0;
}
