#include "user/transport/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/folder.h"
#include "user/base/text.h"
#include "user/store/new_file.h"
#include "user/transport/protocol.h"
#include "user/transport/sender.h"

enum destination_kind {
	TO_NOWHERE,
	TO_TEMPORARY,
	TO_FILE,
	TO_FURTHER_FILE,
	TO_OUTPUT,
	TO_HOST,
};

struct destination {
	enum destination_kind kind;
	struct new_file *file;
	int fd; /* without a file */
	struct sender *sender;
	char *name;
	char *host, *port, *remote_name;
	bool is_committed;
};

static bool is_null(const struct stat *file)
{
	return S_ISCHR(file->st_mode) && file->st_rdev == makedev(1, 3);
}

static bool leads_to_null(const char *path)
{
	struct stat file;

	return !lstat(path, &file) && (is_null(&file) || user_is_trusted(file.st_uid)) &&
	       !stat(path, &file) && is_null(&file);
}

/* The path may lead elsewhere by now. */
static int open_null(struct destination *destination)
{
	destination->fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	return destination->fd < 0 ? fail_errno("cannot open /dev/null") : 0;
}

static int take_output(struct destination *destination)
{
	struct stat output, errors;

	if (isatty(STDOUT_FILENO))
		return fail(EINVAL, "-d - would write the recording to a terminal; "
				    "redirect the output, or use ssh without -t");
	if (fcntl(STDOUT_FILENO, F_GETFL) & O_PATH || fstat(STDOUT_FILENO, &output))
		return fail(EBADF, "-d - needs the standard output, which is closed; redirect it");
	if (!fstat(STDERR_FILENO, &errors) && !is_null(&output) && output.st_dev == errors.st_dev &&
	    output.st_ino == errors.st_ino)
		return fail(EINVAL, "-d - would mix the recording with the standard error; "
				    "send that elsewhere");
	destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	if (destination->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail_errno("cannot take the standard output");
	return 0;
}

static struct destination *destination_of(enum destination_kind kind, const char *name)
{
	struct destination *destination = allocate(struct destination);

	*destination = (struct destination){ kind, .fd = -1, .name = text_copy(name) };
	return destination;
}

static int hand_over(struct destination *destination, int status, struct destination **prepared)
{
	if (status)
		destination_free(destination);
	else
		*prepared = destination;
	return status;
}

int destination_prepare(const char *path, struct destination **prepared)
{
	struct destination *to;
	int status;

	if (!path) {
		to = destination_of(TO_TEMPORARY, "a temporary file");
		status = new_file_create_temporary(&to->file);
	} else if (!strcmp(path, STANDARD_STREAM)) {
		to = destination_of(TO_OUTPUT, "the standard output");
		status = take_output(to);
	} else if (leads_to_null(path)) {
		to = destination_of(TO_NOWHERE, path);
		status = open_null(to);
	} else {
		to = destination_of(TO_FILE, path);
		status = new_file_create(path, &to->file);
	}
	return hand_over(to, status, prepared);
}

int destination_connect(const char *host, const char *port, const char *path,
			struct destination **prepared)
{
	char *address = protocol_address_text(host, port);
	struct destination *to = destination_of(TO_HOST, address);

	free(address);
	to->host = text_copy(host);
	to->port = text_copy(port);
	to->remote_name = text_copy(text_file_name(path));
	to->fd = protocol_connect(host, port, to->remote_name);
	return hand_over(to, to->fd < 0 ? to->fd : 0, prepared);
}

int destination_prepare_further(const struct destination *first, struct destination **further)
{
	struct destination *to;

	if (first->kind == TO_HOST)
		return destination_connect(first->host, first->port, first->remote_name, further);
	if (first->kind == TO_NOWHERE)
		return destination_prepare("/dev/null", further);
	if (first->kind != TO_FILE)
		return fail(EINVAL, "%s takes only the last snapshot; name a file with -d",
			    first->name);
	to = destination_of(TO_FURTHER_FILE, first->name);
	return hand_over(to, new_file_create_beside(first->file, &to->file), further);
}

int destination_fd(const struct destination *destination)
{
	return destination->file ? new_file_fd(destination->file) : destination->fd;
}

const char *destination_name(const struct destination *destination)
{
	return destination->kind == TO_FURTHER_FILE ? new_file_path(destination->file) :
						      destination->name;
}

struct chunk_sink destination_sink(struct destination *destination)
{
	if (destination->kind != TO_OUTPUT && destination->kind != TO_HOST)
		return (struct chunk_sink){ 0 };
	destination->sender = sender_create(destination->fd, destination->name);
	return sender_sink(destination->sender);
}

int destination_commit(struct destination *destination)
{
	if (destination->is_committed)
		return 0;
	destination->is_committed = true;
	if (destination->kind == TO_FILE)
		return new_file_replace(destination->file);
	if (destination->kind == TO_FURTHER_FILE)
		return new_file_add_numbered(destination->file);
	return destination->sender ? sender_start(destination->sender) : 0;
}

/* Whoever reads a pipe may take its time, as with any other command. */
int destination_conclude(struct destination *destination, int status)
{
	if (!status && destination->sender)
		status = sender_drain(destination->sender, destination->kind == TO_OUTPUT);
	if (destination->kind == TO_HOST && (destination->is_committed || status))
		status = protocol_conclude(destination->fd, destination->name, status);
	return status;
}

void destination_free(struct destination *destination)
{
	if (!destination)
		return;
	sender_free(destination->sender);
	new_file_free(destination->file);
	if (destination->fd >= 0)
		close(destination->fd);
	free(destination->name);
	free(destination->host);
	free(destination->port);
	free(destination->remote_name);
	free(destination);
}
