#include "user/record/host/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/launch.h"
#include "user/record/host/proc.h"

#define WATCHING_TIME (50 * MILLISECOND)
#define IDLE_SHARE 100 /* one part in so many of a processor */

static int open_processes(struct target *target, const struct target_spec *spec, bool needs_probes,
			  int *fd)
{
	int status = process_set_open(&target->processes, spec, needs_probes);

	target->kind = TARGET_PROCESS;
	if (status)
		return status;
	target->path = text_copy(target->processes.named.items[0].path);
	*fd = fcntl(target->processes.named.items[0].fd, F_DUPFD_CLOEXEC, 3);
	return *fd < 0 ? fail_errno("cannot read %s", target->path) : 0;
}

static bool is_cgroup(const char *path, struct stat *folder)
{
	struct statfs system;

	return !statfs(path, &system) && system.f_type == CGROUP2_SUPER_MAGIC &&
	       !stat(path, folder) && S_ISDIR(folder->st_mode);
}

/* A cgroup may also be named as in /proc/PID/cgroup. */
static char *find_cgroup(const char *name, struct stat *folder)
{
	char *path = text_copy(name);
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	for (const struct mntent *mount; path && !is_cgroup(path, folder);) {
		free(path);
		do
			mount = mounts ? getmntent(mounts) : NULL;
		while (mount && strcmp(mount->mnt_type, "cgroup2") != 0);
		path = mount ? text_format("%s/%s", mount->mnt_dir, name + (*name == '/')) : NULL;
	}
	if (mounts)
		endmntent(mounts);
	return path;
}

static int open_cgroup(struct target *target, const char *name)
{
	struct stat folder;

	target->kind = TARGET_CGROUP;
	target->path = find_cgroup(name, &folder);
	if (!target->path)
		return fail(
			ENOENT,
			"%s is no cgroup of version 2; give the path on the 0:: line of /proc/PID/cgroup",
			name);
	target->id = folder.st_ino;
	target->description = text_format("the cgroup %s", target->path);
	return 0;
}

int target_check_program(const struct target *target, const struct module *program)
{
	struct stat file;

	if (target->kind != TARGET_EXECUTABLE)
		return 0;
	/* Its probes have no filter, so they would be hit in every program that loads a library. */
	if (!program->entry_point || strstr(program->name, ".so"))
		return fail(EINVAL,
			    "%s is a library, and --exe takes a program; use -p with -P FUNC@%s",
			    program->path, program->name);
	/* Each hit in the recorder would give it more to record. */
	if (!fstat(program->fd, &file) && proc_runs(0, &file))
		return fail(EINVAL, "%s is uktrace itself; trace a copy of it", program->path);
	return 0;
}

static int open_executable(struct target *target, const char *name, int *opened)
{
	int fd = strchr(name, '/') ? file_open_regular(name) : -1;
	int status = fd < 0 ? launch_find(name, &target->path) : 0; /* others run it, not uktrace */

	target->kind = TARGET_EXECUTABLE;
	if (status)
		return status;
	if (fd < 0)
		fd = open(target->path, O_RDONLY | O_CLOEXEC);
	else
		target->path = text_copy(name);
	if (fd < 0)
		return fail_errno("cannot read %s", target->path);
	if (!text_starts_with(target->path, "/proc/")) {
		char *real = realpath(target->path, NULL);

		free(real ? target->path : NULL);
		target->path = real ?: target->path;
	}
	target->description = text_format("every process of %s", target->path);
	*opened = fd;
	return 0;
}

int target_open(struct target *target, const struct target_spec *spec, bool needs_probes, int *fd)
{
	if (spec->cgroup)
		return open_cgroup(target, spec->cgroup);
	if (spec->executable)
		return open_executable(target, spec->executable, fd);
	return open_processes(target, spec, needs_probes, fd);
}

static int64_t processor_time(const index_vec *processes)
{
	int64_t sum = 0;

	vec_each(process, processes) {
		struct timespec time;
		clockid_t clock;

		if (!clock_getcpuclockid((pid_t)*process, &clock) && !clock_gettime(clock, &time))
			sum += time.tv_sec * (int64_t)SECOND + time.tv_nsec;
	}
	return sum;
}

bool target_is_idle(const struct target *target, const struct stat *program, size_t most)
{
	index_vec processes = process_set_list(&target->processes);
	bool is_idle = false;
	int64_t before;

	vec_each(named, &target->processes.named)
		is_idle |= named->program.st_dev == program->st_dev &&
			   named->program.st_ino == program->st_ino && processes.count <= most;
	if (is_idle) {
		before = processor_time(&processes);
		nanosleep(&(struct timespec){ .tv_nsec = WATCHING_TIME }, NULL);
		is_idle = llabs(processor_time(&processes) - before) <
			  (int64_t)(WATCHING_TIME / IDLE_SHARE);
	}
	vec_each(process, &processes) /* on a crowded host, it may have had no turn */
		is_idle = is_idle && proc_state((pid_t)*process) != 'R';
	vec_free(&processes);
	return is_idle;
}

void target_free(struct target *target)
{
	process_set_free(&target->processes);
	free(target->description);
	free(target->path);
}
