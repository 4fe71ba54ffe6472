/* A sender is untrusted: it chooses only a plain name, and can never destroy a file. */
#include "user/transport/connection.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/store/format.h"
#include "user/store/new_file.h"
#include "user/transport/protocol.h"
#include "user/transport/sender.h"

#define BUFFER_BYTES (64 << 10)

struct connection {
	const struct receiver_request *request;
	int socket;
	struct new_file *file;
	uint64_t size;
	bool is_named;
};

static pthread_mutex_t naming = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t one_command = PTHREAD_MUTEX_INITIALIZER;

static int greet(struct connection *connection)
{
	char line[PROTOCOL_LINE_SIZE];
	const char *name = line + strlen(PROTOCOL_GREETING);
	int status;

	if (!protocol_read_line(connection->socket, line, PATIENCE_SECONDS) ||
	    !text_starts_with(line, PROTOCOL_GREETING))
		return fail(EPROTO,
			    "that is not how this version's `uktrace record --host` begins");
	if (!protocol_name_is_plain(name))
		return fail(EINVAL, "'%s' is not a plain file name", name);
	pthread_mutex_lock(&naming);
	status = new_file_create(name, &connection->file);
	pthread_mutex_unlock(&naming);
	if (!status)
		protocol_write_line(connection->socket, PROTOCOL_YES, name);
	return status;
}

static int give_name(struct connection *connection)
{
	uint32_t version;
	int status;

	if (!file_header_read(new_file_fd(connection->file), &version))
		return fail(EINVAL, "what was sent is no recording");
	pthread_mutex_lock(&naming);
	status = new_file_join(connection->file);
	pthread_mutex_unlock(&naming);
	connection->is_named = !status;
	return status;
}

static int store(struct connection *connection, const uint8_t *data, size_t size)
{
	uint64_t room = (connection->request->max_size ?: UINT64_MAX) - connection->size;
	int status = file_write(new_file_fd(connection->file), data, MIN(size, room));

	if (status)
		return fail(-status, "cannot write %s: %s", new_file_path(connection->file),
			    strerror(-status));
	connection->size += MIN(size, room);
	if (!connection->is_named && connection->size >= FILE_HEADER_SIZE)
		status = give_name(connection);
	if (!status && size > room)
		return fail(EFBIG, "%s has reached the --max-size of recv",
			    new_file_path(connection->file));
	return status;
}

/* Only headers are looked at: nothing of a stranger's is decompressed here. */
static bool is_complete(const struct connection *connection)
{
	struct chunk_header header = { 0 };
	uint64_t at = FILE_HEADER_SIZE;

	while (at < connection->size &&
	       chunk_header_read(new_file_fd(connection->file), (off_t)at, &header))
		at += CHUNK_HEADER_SIZE + (uint64_t)header.stored_size;
	return at == connection->size && header.type == CHUNK_END;
}

static int receive(struct connection *connection)
{
	uint8_t buffer[BUFFER_BYTES];
	ssize_t size;
	int status = 0;

	while (!status &&
	       (size = TEMP_FAILURE_RETRY(read(connection->socket, buffer, sizeof(buffer)))) > 0)
		status = store(connection, buffer, size);
	if (status)
		return status;
	if (!connection->is_named)
		return fail(ENODATA, "the connection ended before a recording began");
	if (!is_complete(connection))
		return fail(ENODATA, "the connection ended early; %s holds what came until then",
			    new_file_path(connection->file));
	return 0;
}

/* The name goes through the environment, so that the shell never parses it. */
static int spawn_command(const char *command, const char *path, pid_t *child)
{
	char *variable = text_format("UKTRACE_DATA=%s", path);
	VEC(char *) variables = { 0 };
	posix_spawnattr_t attributes;
	sigset_t none;
	int error;

	for (char **each = environ; *each; each++)
		if (!text_starts_with(*each, "UKTRACE_DATA="))
			vec_push(&variables, *each);
	vec_push(&variables, variable);
	vec_push(&variables, NULL);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	error = posix_spawn(child, "/bin/sh", NULL, &attributes,
			    (char *[]){ "sh", "-c", (char *)command, NULL }, variables.items);
	posix_spawnattr_destroy(&attributes);
	vec_free(&variables);
	free(variable);
	return error;
}

/* One at a time, so that their output does not mix. */
static void run_command(const char *command, const char *path)
{
	int error, status = 0;
	pid_t child;

	pthread_mutex_lock(&one_command);
	error = spawn_command(command, path, &child);
	if (error)
		notice("cannot run --run-cmd for %s: %s", path, strerror(error));
	else if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) > 0 && status)
		notice("--run-cmd failed for %s, with status %d", path,
		       WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	pthread_mutex_unlock(&one_command);
}

void connection_run(const struct receiver_request *request, int socket, const char *peer)
{
	struct connection connection = { request, socket };
	int status = greet(&connection) ?: receive(&connection);
	char *path = status ? NULL : text_copy(new_file_path(connection.file));

	new_file_free(connection.file);
	if (status)
		notice("from %s: %s", peer, failure());
	else
		notice("received %s from %s", path, peer);
	protocol_write_line(socket, status ? PROTOCOL_NO : PROTOCOL_YES, path ?: failure());
	close(socket);
	if (path && request->command)
		run_command(request->command, path);
	free(path);
}
