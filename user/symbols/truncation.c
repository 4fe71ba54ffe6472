#include "user/symbols/truncation.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile sig_atomic_t has_happened;
static uintptr_t page_size;

static void on_bus_error(int number, siginfo_t *info, void *context __attribute__((unused)))
{
	void *page = (void *)((uintptr_t)info->si_addr & -page_size);
	int error = errno;

	has_happened = true;
	if (info->si_code != BUS_ADRERR ||
	    mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) == MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = error;
}

/* An ignored signal stays so, since the traced program inherits that. */
void truncation_tolerate(void)
{
	struct sigaction before;

	if (page_size)
		return;
	page_size = sysconf(_SC_PAGESIZE);
	if (!sigaction(SIGBUS, NULL, &before) && before.sa_handler != SIG_IGN)
		sigaction(
			SIGBUS,
			&(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
			NULL);
}

bool truncation_has_happened(void)
{
	return has_happened;
}
