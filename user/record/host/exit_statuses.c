#include "user/record/host/exit_statuses.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/memory.h"

/* The kernel gives the status only once the parent has reaped the process, which may be never. */
#define LONGEST_WAIT SECOND

/* PIDFD_GET_INFO and PIDFD_INFO_EXIT of Linux 6.15, which older headers lack. */
struct pidfd_facts {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define GET_FACTS _IOWR(0xff, 11, struct pidfd_facts)
#define FACT_OF_EXIT (1 << 3)

struct watch {
	int fd;
	uint64_t deadline; /* 0 until it is first asked for */
};

static struct watch *watch_of(struct exit_statuses *statuses, pid_t process)
{
	struct watch *watch = table_get(&statuses->watched, process);

	if (!watch) {
		watch = duplicate(&(struct watch){ -1 }, sizeof(*watch));
		table_put(&statuses->watched, process, watch);
	}
	return watch;
}

/* Half of the descriptors are left for everything else. */
void exit_statuses_watch(struct exit_statuses *statuses, pid_t process)
{
	struct watch *watch = watch_of(statuses, process);

	if (watch->fd < 0 && (long)statuses->watched.count < sysconf(_SC_OPEN_MAX) / 2)
		watch->fd = (int)syscall(SYS_pidfd_open, process, 0);
}

static void free_watch(void *context)
{
	struct watch *watch = context;

	if (watch->fd >= 0)
		close(watch->fd);
	free(watch);
}

/* Returns false if the answer is yet to come. */
static bool ask(const struct exit_statuses *statuses, pid_t process, int fd, int *status)
{
	struct pidfd_facts facts = { FACT_OF_EXIT };

	*status = ENDING_UNKNOWN;
	if (process == statuses->child->pid) {
		if (statuses->child->has_ended)
			*status = statuses->child->wait_status;
		return statuses->child->has_ended;
	}
	if (fd < 0 || ioctl(fd, GET_FACTS, &facts))
		return true;
	if (facts.mask & FACT_OF_EXIT)
		*status = facts.wait_status;
	return facts.mask & FACT_OF_EXIT;
}

bool exit_statuses_take(struct exit_statuses *statuses, pid_t process, bool may_wait, int *status)
{
	struct watch *watch = watch_of(statuses, process);

	watch->deadline = watch->deadline ?: clock_now() + LONGEST_WAIT;
	if (!ask(statuses, process, watch->fd, status) && may_wait && clock_now() < watch->deadline)
		return false;
	table_remove(&statuses->watched, process);
	free_watch(watch);
	return true;
}

void exit_statuses_free(struct exit_statuses *statuses)
{
	table_clear(&statuses->watched, free_watch);
}
