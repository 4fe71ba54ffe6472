#include "user/record/host/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/launch.h"
#include "user/record/host/proc.h"

static int refuse_process(uint64_t id)
{
	if (errno != ENOENT)
		return fail(
			errno,
			"cannot read the program of process %lu: %s; that needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or sudo",
			id, strerror(errno));
	if (proc_state((pid_t)id) == 'Z')
		return fail(ESRCH,
			    "cannot attach to process %lu: its main thread has ended; use --exe",
			    id);
	return fail(EINVAL, "cannot attach to process %lu: it is one of the kernel's own", id);
}

/* A thread's id stands for its process. */
static int open_process(struct target *target, uint32_t id, int *fd)
{
	target->kind = TARGET_PROCESS;
	target->id = proc_status_number((pid_t)id, "Tgid:", 10);
	if (!target->id)
		return fail(ESRCH, "there is no process %u; check the id with ps", id);
	if (target->id == (uint64_t)getpid())
		return fail(EINVAL, "process %u is uktrace itself; give another's id", id);
	target->path = proc_program((pid_t)target->id);
	*fd = target->path ? proc_open((pid_t)target->id, "exe", O_RDONLY) : -1;
	if (*fd < 0)
		return refuse_process(target->id);
	target->description = text_make_printable(
		text_format("process %lu (%s)", target->id, text_file_name(target->path)));
	return 0;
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

int target_open(struct target *target, const struct target_spec *spec, int *fd)
{
	if (spec->cgroup)
		return open_cgroup(target, spec->cgroup);
	if (spec->executable)
		return open_executable(target, spec->executable, fd);
	return open_process(target, spec->process, fd);
}

void target_warn_of_children(const struct target *target)
{
	char *children = target->kind == TARGET_PROCESS ?
				 file_text("/proc/%lu/task/%lu/children", target->id, target->id) :
				 NULL;

	if (children && *children)
		notice("%s has children already, such as process %ld, and -p leaves those out; "
		       "see --exe and --cgroup",
		       target->description, strtol(children, NULL, 10));
	free(children);
}

void target_free(struct target *target)
{
	free(target->description);
	free(target->path);
}
