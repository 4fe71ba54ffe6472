#include "user/record/host/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/text.h"

#define FLAGS_FIELD 9
#define PF_EXITING 4

struct entry {
	char path[96];
};

static struct entry entry_of(pid_t task, const char *name)
{
	struct entry entry;

	if (task)
		snprintf(entry.path, sizeof(entry.path), "/proc/%d/%s", task, name);
	else
		snprintf(entry.path, sizeof(entry.path), "/proc/self/%s", name);
	return entry;
}

int proc_open(pid_t task, const char *name, int mode)
{
	struct entry entry = entry_of(task, name);

	return open(entry.path, mode | O_CLOEXEC | O_NONBLOCK);
}

char *proc_text(pid_t task, const char *name)
{
	struct entry entry = entry_of(task, name);

	return file_text("%s", entry.path);
}

char *proc_status(pid_t task, const char *label)
{
	char *status = proc_text(task, "status");
	const char *field = status ? file_text_field(status, label) : NULL;
	char *value = field ? text_copy_part(field, strcspn(field, "\n")) : NULL;

	free(status);
	return value;
}

char *proc_name(pid_t task)
{
	char *name = proc_text(task, "comm");

	if (name)
		name[strcspn(name, "\n")] = 0;
	return name;
}

char *proc_program(pid_t task)
{
	struct entry link = entry_of(task, "exe");
	char path[PATH_MAX] = "";

	return readlink(link.path, path, sizeof(path) - 1) > 0 ? text_copy(proc_trim_path(path)) :
								 NULL;
}

uint64_t proc_status_number(pid_t task, const char *label, int base)
{
	char *value = proc_status(task, label);
	uint64_t number = value ? strtoull(value, NULL, base) : 0;

	free(value);
	return number;
}

char proc_state(pid_t task)
{
	char *value = proc_status(task, "State:"), state = *(value ?: "");

	free(value);
	return state;
}

/* The second field is the name, which may hold spaces. A process's own file adds up its threads. */
long proc_stat_field(pid_t task, int number)
{
	char *stat = file_text("/proc/%d/task/%d/stat", task, task);
	const char *field = stat ? strrchr(stat, ')') : NULL;
	long value;

	for (int i = 2; field && i < number; i++)
		field = strchr(field + 1, ' ');
	value = field ? strtol(field, NULL, 10) : -1;
	free(stat);
	return value;
}

byte_vec proc_words(pid_t task, const char *name)
{
	int fd = proc_open(task, name, O_RDONLY);
	byte_vec words = { 0 };

	if (fd >= 0 && file_read_rest(fd, &words))
		words.count = 0;
	if (fd >= 0)
		close(fd);
	if (words.count && *vec_last(&words))
		vec_push(&words, 0);
	return words;
}

static index_vec list_ids(const char *path)
{
	DIR *folder = opendir(path);
	index_vec ids = { 0 };

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (isdigit((unsigned char)entry->d_name[0]))
			vec_push(&ids, strtoul(entry->d_name, NULL, 10));
	if (folder)
		closedir(folder);
	return ids;
}

index_vec proc_threads(pid_t process)
{
	struct entry tasks = entry_of(process, "task");

	return list_ids(tasks.path);
}

index_vec proc_processes(void)
{
	return list_ids("/proc");
}

bool proc_stat_program(pid_t task, struct stat *file)
{
	struct entry link = entry_of(task, "exe");

	return !stat(link.path, file);
}

bool proc_runs(pid_t task, const struct stat *file)
{
	struct stat own;

	return proc_stat_program(task, &own) && own.st_dev == file->st_dev &&
	       own.st_ino == file->st_ino;
}

bool proc_maps_mention(pid_t task, const char *text)
{
	char *maps = proc_text(task, "maps");
	bool found = maps && strstr(maps, text);

	free(maps);
	return found;
}

char *proc_path(pid_t task, int folder, const char *path)
{
	if (*path == '/')
		return text_format("/proc/%d/root%s", task, path);
	if (folder == AT_FDCWD)
		return text_format("/proc/%d/cwd/%s", task, path);
	return text_format("/proc/%d/fd/%d%s%s", task, folder, *path ? "/" : "", path);
}

char *proc_trim_path(char *path)
{
	char *mark = strstr(path, " (deleted)");

	if (mark)
		*mark = 0;
	return path;
}

bool proc_is_gone(uint32_t id)
{
	return kill((pid_t)id, 0) && errno == ESRCH;
}

index_vec proc_list_gone(const struct table *table)
{
	index_vec gone = { 0 };

	table_each(slot, table)
		if (proc_is_gone(slot->key))
			vec_push(&gone, slot->key);
	return gone;
}

bool proc_is_running(pid_t task)
{
	long flags = proc_stat_field(task, FLAGS_FIELD);

	return flags >= 0 && !(flags & PF_EXITING);
}

pid_t proc_live_thread(pid_t process)
{
	index_vec threads = proc_is_running(process) ? (index_vec){ 0 } : proc_threads(process);
	pid_t live = process;

	vec_each(thread, &threads)
		if (live == process && proc_is_running((pid_t)*thread))
			live = (pid_t)*thread;
	vec_free(&threads);
	return live;
}

uint64_t proc_sleeping_ip(pid_t task)
{
	char *call = proc_text(task, "syscall"), *last = call ? strrchr(call, ' ') : NULL;
	uint64_t ip = last ? strtoull(last, NULL, 16) : 0;

	free(call);
	return ip;
}

bool proc_is_secure(pid_t task)
{
	int fd = proc_open(task, "auxv", O_RDONLY);
	Elf64_auxv_t entry = { 0 };

	while (fd >= 0 && entry.a_type != AT_SECURE && read(fd, &entry, sizeof(entry)) > 0)
		;
	if (fd >= 0)
		close(fd);
	return entry.a_type != AT_SECURE || entry.a_un.a_val;
}
