/* Waits on mutexes whose symbols are mangled. */
#include <initializer_list>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace store
{
std::mutex table_lock;

std::mutex &local_lock()
{
	static std::mutex guard;

	return guard;
}
} // namespace store

int main()
{
	for (std::mutex *lock : { &store::table_lock, &store::local_lock() }) {
		lock->lock();
		std::thread waiter([lock] { std::lock_guard<std::mutex> held(*lock); });

		/* glibc's word for a mutex that somebody is about to sleep on. */
		while (__atomic_load_n(&lock->native_handle()->__data.__lock, __ATOMIC_RELAXED) !=
		       2)
			usleep(1000);
		usleep(50000);
		lock->unlock();
		waiter.join();
	}
}
