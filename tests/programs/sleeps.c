/* Quick calls beside slow ones. The sleeps are in the functions named for them. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

LEAF(quick)

KEEP void library_sleep(void)
{
	quick();
	usleep(200000);
	WORK();
}

/* With no call and no branch in it, nothing here is cheap to probe. */
KEEP void inline_sleep(void)
{
	static const struct timespec time = { 0, 200000000 };
	long number = SYS_nanosleep;

	__asm__ volatile("syscall" : "+a"(number) : "D"(&time), "S"(0) : "rcx", "r11", "memory");
}

int main(void)
{
	quick();
	library_sleep();
	inline_sleep();
	quick();
	return 0;
}
