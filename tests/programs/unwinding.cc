/* Frames that the unwinder ends. Each scenario checks that its destructors ran. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

static int released;

LEAF(recovered)

KEEP void release()
{
	released++;
}

struct guard {
	__attribute__((always_inline)) ~guard()
	{
		release();
	}
};

static void (*volatile leave)();

KEEP void inner()
{
	leave();
	WORK();
}

KEEP void guarded()
{
	guard held;

	inner();
}

INLINE int catch_from(void (*how)())
{
	leave = how;
	try {
		guarded();
	} catch (...) {
		recovered();
	}
	return released != 1;
}

KEEP void thrower()
{
	throw 7;
}

SCENARIO(throw_here)
{
	return catch_from(thrower);
}

KEEP void ask_too_much()
{
	static char *volatile memory;

	memory = static_cast<char *>(operator new(~0UL >> 1));
}

SCENARIO(throw_in_library)
{
	return catch_from(ask_too_much);
}

KEEP int refuse(const void *, const void *)
{
	throw 7;
}

KEEP void sort_pair()
{
	int pair[] = { 2, 1 };

	qsort(pair, 2, sizeof(*pair), refuse);
}

SCENARIO(throw_in_callback)
{
	return catch_from(sort_pair);
}

/* The C library calls `last`, which ends in a tail call to the C library. */
template <void (*last)()> static void through_library()
{
	void *tree = nullptr;

	tsearch(nullptr, &tree, refuse);
	tdestroy(tree, reinterpret_cast<void (*)(void *)>(last));
	WORK();
}

KEEP void sort_last()
{
	static int pair[2];

	qsort(pair, 2, sizeof(*pair), refuse);
}

SCENARIO(throw_past_tail_call)
{
	return catch_from(through_library<sort_last>);
}

KEEP void *worker(void *)
{
	guarded();
	return nullptr;
}

INLINE int end_thread_by(void (*how)(), bool cancel)
{
	pthread_t thread;

	leave = how;
	CHECK(!pthread_create(&thread, nullptr, worker, nullptr));
	if (cancel)
		pthread_cancel(thread);
	pthread_join(thread, nullptr);
	return released != 1;
}

KEEP void quit()
{
	pthread_exit(nullptr);
}

SCENARIO(exit_thread)
{
	return end_thread_by(quit, false);
}

KEEP void block()
{
	pause();
}

SCENARIO(cancel_thread)
{
	return end_thread_by(block, true);
}

SCENARIO(cancel_past_tail_call)
{
	return end_thread_by(through_library<block>, true);
}
