#include "user/record/host/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/frames/counters.h"
#include "user/record/host/bpf/bpf_session.h"
#include "user/record/host/launch.h"
#include "user/record/host/shadow_stack.h"
#include "user/record/sources/python/python_probes.h"

static int plan_program(struct target *target, int fd, struct binaries *binaries)
{
	python_probes_choose(binaries->selection, fd, target->path, (pid_t)target->id);
	binaries->for_shadow_stack = shadow_stack_in_process(target->id);
	return binaries_open(binaries, fd, target->path, true, &target->program) ?:
		       counters_check(binaries->selection, target->program->plan);
}

static int refuse_process(uint64_t id, const char *status)
{
	if (errno != ENOENT)
		return fail(
			errno,
			"cannot read the program of process %lu: %s; that needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or sudo",
			id, strerror(errno));
	if (*(file_text_field(status, "State:") ?: "") == 'Z')
		return fail(ESRCH,
			    "cannot attach to process %lu: its main thread has ended; use --exe",
			    id);
	return fail(EINVAL, "cannot attach to process %lu: it is one of the kernel's own", id);
}

static int open_executable_of(struct target *target, const char *status, struct binaries *binaries)
{
	char link[32], path[PATH_MAX] = "", *deleted;
	int fd;

	snprintf(link, sizeof(link), "/proc/%lu/exe", target->id);
	fd = readlink(link, path, sizeof(path) - 1) < 0 ? -1 : open(link, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return refuse_process(target->id, status);
	deleted = strstr(path, " (deleted)");
	target->path = text_copy_part(path, deleted ? (size_t)(deleted - path) : strlen(path));
	target->description = text_make_printable(
		text_format("process %lu (%s)", target->id, text_file_name(target->path)));
	return plan_program(target, fd, binaries);
}

/* A thread's id stands for its process. */
static int open_process(struct target *target, uint32_t id, struct binaries *binaries)
{
	char *text = file_text("/proc/%u/status", id);
	const char *leader = text ? file_text_field(text, "Tgid:") : NULL;
	int status;

	target->kind = TARGET_PROCESS;
	target->id = leader ? strtoul(leader, NULL, 10) : 0;
	if (!target->id)
		status = fail(ESRCH, "there is no process %u; check the id with ps", id);
	else if (target->id == (uint64_t)getpid())
		status = fail(EINVAL, "process %u is uktrace itself; give another's id", id);
	else
		status = open_executable_of(target, text, binaries);
	free(text);
	return status;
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

/* Its probes have no filter, so they would be hit in every program that loads a library. */
static int refuse_library(const struct module *module)
{
	if (module->entry_point && !strstr(module->name, ".so"))
		return 0;
	return fail(EINVAL, "%s is a library, and --exe takes a program; use -p with -P FUNC@%s",
		    module->path, module->name);
}

/* Each hit in the recorder would give it more to record. */
static int refuse_self(const struct binary *program)
{
	struct stat own;

	if (stat("/proc/self/exe", &own) || own.st_dev != program->identity.st_dev ||
	    own.st_ino != program->identity.st_ino)
		return 0;
	return fail(EINVAL, "%s is uktrace itself; trace a copy of it", program->module->path);
}

static int open_executable(struct target *target, const char *name, struct binaries *binaries)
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
	return plan_program(target, fd, binaries)	       ?:
		       refuse_library(target->program->module) ?:
								 refuse_self(target->program);
}

int target_open(struct target *target, const struct target_spec *spec, struct binaries *binaries)
{
	if (!kernel_is_privileged() && binaries->selection->engine != ENGINE_NONE)
		return fail(
			EPERM,
			"cannot attach: loading BPF programs needs " UPROBE_CAPABILITIES
			"; run uktrace with sudo, or start the program under uktrace to trace it without privilege");
	if (spec->cgroup)
		return open_cgroup(target, spec->cgroup);
	if (spec->executable)
		return open_executable(target, spec->executable, binaries);
	return open_process(target, spec->process, binaries);
}

void target_mention_children(const struct target *target)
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
