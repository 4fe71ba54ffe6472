/* Code that runs after a thread's start routine has returned. */
#include <pthread.h>

#include "scenario.h"

static pthread_key_t key;
static int rounds;

LEAF(object_ends)
LEAF(key_ends)

struct object {
	~object()
	{
		object_ends();
	}
};

/* It sets its value again, so that it is called in every round that the C library allows. */
KEEP void destroy_value(void *value)
{
	key_ends();
	rounds++;
	pthread_setspecific(key, value);
}

KEEP void *worker(void *)
{
	static thread_local object own;

	pthread_setspecific(key, &own);
	return nullptr;
}

int main()
{
	CHECK(!pthread_key_create(&key, destroy_value));
	for (int i = 0; i < 3; i++) {
		pthread_t thread;

		CHECK(!pthread_create(&thread, nullptr, worker, nullptr));
		pthread_join(thread, nullptr);
	}
	return rounds != 3 * 4;
}
