#include "user/transport/protocol.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/transport/sender.h"

#define LONGEST_NAME 200

bool protocol_name_is_plain(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at == '/' || (unsigned char)*at < ' ' || *at == 0x7f)
			return false;
	return *name && *name != '.' && *name != '-' && strlen(name) <= LONGEST_NAME;
}

char *protocol_address_text(const char *host, const char *port)
{
	return text_format(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

bool protocol_read_line(int fd, char *line, unsigned seconds)
{
	uint64_t deadline = clock_now() + seconds * SECOND;

	for (char *at = line; at < line + PROTOCOL_LINE_SIZE; at++) {
		uint64_t now = clock_now(), left = deadline > now ? deadline - now : 0;

		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN }, 1,
					    (int)(left / MILLISECOND))) <= 0 ||
		    recv(fd, at, 1, MSG_DONTWAIT) != 1 || !*at)
			return false;
		if (*at == '\n') {
			*at = 0;
			text_make_printable(line);
			return true;
		}
	}
	return false;
}

bool protocol_write_line(int fd, const char *word, const char *rest)
{
	char line[PROTOCOL_LINE_SIZE];
	int length = snprintf(line, sizeof(line), "%s%.*s\n", word, PROTOCOL_LINE_SIZE - 32, rest);

	return send(fd, line, length, MSG_NOSIGNAL) == length;
}

/* The timeout for sending holds for connect() too. */
static int connect_to(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), error;
	struct timeval patience = { PATIENCE_SECONDS };

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (!connect(fd, address->ai_addr, address->ai_addrlen))
		return fd;
	error = errno == EINPROGRESS ? ETIMEDOUT : errno;
	close(fd);
	return -error;
}

static int connect_to_any(const char *host, const char *port, const char *text)
{
	struct addrinfo *addresses;
	int error = getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM },
				&addresses);
	int fd = -ENOENT;

	if (error)
		return fail(ENOENT, "cannot find the host '%s': %s; check --host", host,
			    gai_strerror(error));
	for (const struct addrinfo *each = addresses; each && fd < 0; each = each->ai_next)
		fd = connect_to(each);
	freeaddrinfo(addresses);
	if (fd < 0)
		return fail(-fd,
			    "cannot connect to %s: %s; "
			    "run `uktrace recv` there, with --listen if that is another machine",
			    text, strerror(-fd));
	return fd;
}

static int fail_with_reason(const char *address, const char *line)
{
	return fail(EIO, "the receiver at %s says: %s", address, line + strlen(PROTOCOL_NO));
}

static int greet(int fd, const char *address, const char *name)
{
	char line[PROTOCOL_LINE_SIZE];
	bool has_answered = protocol_write_line(fd, PROTOCOL_GREETING, name) &&
			    protocol_read_line(fd, line, PATIENCE_SECONDS);

	if (has_answered && text_starts_with(line, PROTOCOL_NO))
		return fail_with_reason(address, line);
	if (!has_answered || !text_starts_with(line, PROTOCOL_YES))
		return fail(EPROTO, "%s does not answer as `uktrace recv` does; check --port",
			    address);
	return 0;
}

int protocol_connect(const char *host, const char *port, const char *name)
{
	char *address;
	int fd, status;

	if (!protocol_name_is_plain(name))
		return fail(EINVAL,
			    "a receiver takes no file called '%s'; give -d a short name "
			    "that begins with neither '.' nor '-'",
			    name);
	address = protocol_address_text(host, port);
	fd = connect_to_any(host, port, address);
	status = fd < 0 ? fd : greet(fd, address, name);
	if (status && fd >= 0)
		close(fd);
	free(address);
	return status ?: fd;
}

int protocol_conclude(int fd, const char *address, int status)
{
	char line[PROTOCOL_LINE_SIZE];
	bool has_answered;

	shutdown(fd, SHUT_WR);
	has_answered = protocol_read_line(fd, line, status ? 0 : sender_timeout_seconds());
	if (has_answered && text_starts_with(line, PROTOCOL_NO))
		return fail_with_reason(address, line);
	if (status || (has_answered && text_starts_with(line, PROTOCOL_YES)))
		return status;
	return fail(EIO, "the receiver at %s did not confirm the recording; its copy may end early",
		    address);
}
