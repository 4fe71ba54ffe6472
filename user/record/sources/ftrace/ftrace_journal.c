#include "user/record/sources/ftrace/ftrace_journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/tracefs.h"

/* It exists only while it holds a journal, and like ftrace's settings it ends with the boot. */
#define FOLDER "/run/uktrace-ftrace"
#define EXPANDED "(expanded: "
#define TASK_FILTER "set_ftrace_pid"
#define BEYOND_TASK_IDS (1 << 22)

/* Each line is a setting, its new value and its old one, between tabs; or an instance alone. */
struct ftrace_journal {
	int root, folder, file;
	char *name;
};

char *ftrace_setting(int folder, const char *name)
{
	char *text = tracefs_read(folder, "%s", name), *value;
	const char *start = text ?: "";

	if (*start == '#' || text_starts_with(start, "no pid"))
		start = "";
	else if (strchr(start, '['))
		start = strchr(start, '[') + 1; /* the one of several that is chosen */
	else if (strstr(start, EXPANDED))
		start = strstr(start, EXPANDED) + strlen(EXPANDED); /* a buffer before its use */
	value = text_copy_part(start, strcspn(start, "])\t\n"));
	free(text);
	return value;
}

/* The kernel itself changes the list of tasks, and rounds the size of the buffer. */
static bool is_still_ours(int root, const char *setting, const char *value)
{
	char *present = ftrace_setting(root, setting);
	bool is_ours =
		!strcmp(present, value) || text_is_any(setting, TASK_FILTER, "buffer_size_kb");

	free(present);
	return is_ours;
}

/* Whoever takes the top level over has to replace its list of tasks, and so removes the claim. */
static bool is_taken_over(int root, const char *journal)
{
	const char *claim = file_text_field(journal, TASK_FILTER);
	char *tasks, *id;
	bool is_gone;

	if (!claim)
		return false;
	tasks = tracefs_read(root, TASK_FILTER);
	id = text_copy_part(claim, strcspn(claim, "\t"));
	is_gone = !tasks || !file_text_field(tasks, id);
	free(id);
	free(tasks);
	return is_gone;
}

static void undo_line(int root, char *line)
{
	const char *path = strsep(&line, "\t"), *value = strsep(&line, "\t");

	if (!value && text_starts_with(path, "instances/"))
		unlinkat(root, path, AT_REMOVEDIR);
	else if (value && line && is_still_ours(root, path, value))
		tracefs_write(root, path, line);
}

static void undo(int root, int folder, const char *name)
{
	char *text = tracefs_read(folder, "%s", name);

	if (text && is_taken_over(root, text))
		*text = 0;
	for (char *line; text && (line = strrchr(text, '\n'));) {
		*line = 0;
		undo_line(root, line + 1);
	}
	free(text);
	unlinkat(folder, name, 0);
}

static void undo_abandoned(int root, int folder)
{
	DIR *listing = opendir(FOLDER);

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		int fd = *entry->d_name == '.' ?
				 -1 :
				 openat(folder, entry->d_name, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			continue;
		if (!flock(fd, LOCK_EX | LOCK_NB))
			undo(root, folder, entry->d_name);
		close(fd);
	}
	if (listing)
		closedir(listing);
}

/* Whoever had the lock before may have removed the folder. */
static int lock_folder(void)
{
	for (;;) {
		struct stat status;
		int folder;

		if (mkdir(FOLDER, 0700) && errno != EEXIST)
			return -1;
		folder = open(FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (folder < 0 && errno != ENOENT)
			return -1;
		if (folder < 0)
			continue;
		if (flock(folder, LOCK_EX) || fstat(folder, &status) || status.st_nlink)
			return folder;
		close(folder);
	}
}

int ftrace_journal_open(int root, struct ftrace_journal **result)
{
	struct ftrace_journal *journal = allocate(struct ftrace_journal);

	*journal = (struct ftrace_journal){ root, lock_folder(), -1, text_format("%d", getpid()) };
	if (journal->folder >= 0) {
		undo_abandoned(root, journal->folder);
		journal->file = openat(journal->folder, journal->name,
				       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	if (journal->file < 0 || flock(journal->file, LOCK_EX)) {
		int status = fail_errno("cannot note changes to ftrace in %s", FOLDER);

		ftrace_journal_close(journal);
		return status;
	}
	*result = journal;
	return 0;
}

void ftrace_journal_settle(struct ftrace_journal *journal)
{
	flock(journal->folder, LOCK_UN);
}

void ftrace_journal_close(struct ftrace_journal *journal)
{
	if (!journal)
		return;
	if (journal->file >= 0) {
		flock(journal->folder, LOCK_EX);
		undo(journal->root, journal->folder, journal->name);
		rmdir(FOLDER);
		close(journal->file);
	}
	if (journal->folder >= 0) {
		ftrace_journal_settle(journal); /* a child may still have the descriptor */
		close(journal->folder);
	}
	close(journal->root);
	free(journal->name);
	free(journal);
}

void ftrace_journals_recover(void)
{
	struct ftrace_journal *journal = NULL;
	int root = access(FOLDER, W_OK) ? -1 : tracefs_open();

	if (root >= 0 && !ftrace_journal_open(root, &journal))
		ftrace_journal_close(journal);
}

int ftrace_journal_set(struct ftrace_journal *journal, const char *setting, const char *value)
{
	char *old = ftrace_setting(journal->root, setting);
	int status = 0;

	if (strcmp(old, value) != 0)
		status = dprintf(journal->file, "\n%s\t%s\t%s", setting, value, old) < 0 ?
				 -errno :
				 tracefs_write(journal->root, setting, value);
	free(old);
	return status ? fail(-status, "cannot set ftrace's %s: %s", setting, strerror(-status)) : 0;
}

int ftrace_journal_claim(struct ftrace_journal *journal)
{
	char id[16];

	snprintf(id, sizeof(id), "%d", BEYOND_TASK_IDS + getpid());
	return ftrace_journal_set(journal, TASK_FILTER, id);
}

int ftrace_journal_make_instance(struct ftrace_journal *journal, const char *path)
{
	if (dprintf(journal->file, "\n%s", path) < 0 || mkdirat(journal->root, path, 0700))
		return fail_errno("cannot make an instance of ftrace");
	return 0;
}
