#include "user/transport/receiver.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/base/thread.h"
#include "user/base/vec.h"
#include "user/transport/protocol.h"

#define MOST_SENDERS 256
#define RETRY_MILLISECONDS 100

/* A quiet sender is asked after this long whether it is still there. */
#define QUIET_SECONDS 60

typedef VEC(struct pollfd) listener_vec;

struct client {
	const struct receiver_request *request;
	int socket;
	char *peer;
};

static _Atomic unsigned senders;

static char *describe(const struct sockaddr *address, socklen_t size)
{
	char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";

	getnameinfo(address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return protocol_address_text(host, port);
}

static void set_option(int socket, int level, int name, int value)
{
	setsockopt(socket, level, name, &value, sizeof(value));
}

static in_port_t *port_in(struct sockaddr *address)
{
	return address->sa_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port :
						&((struct sockaddr_in *)address)->sin_port;
}

/* Returns a socket, or -1 with errno set. Updates the address, whose port may have been 0. */
static int listen_at(struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), error;

	if (fd < 0)
		return -1;
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (address->ai_family == AF_INET6)
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
	if (!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, address->ai_addr, &address->ai_addrlen))
		return fd;
	error = errno;
	close(fd);
	errno = error;
	return -1;
}

static bool repeats_earlier(const struct addrinfo *first, const struct addrinfo *address)
{
	for (; first != address; first = first->ai_next)
		if (first->ai_addrlen == address->ai_addrlen &&
		    !memcmp(first->ai_addr, address->ai_addr, address->ai_addrlen))
			return true;
	return false;
}

/* IPv6 or IPv4 may be missing. But a port in use on either fails, as senders could go there. */
static int listen_at_all(struct addrinfo *addresses, listener_vec *listeners, char **places)
{
	in_port_t port = *port_in(addresses->ai_addr);
	int status = 0;

	for (struct addrinfo *each = addresses; each && status != -EADDRINUSE;
	     each = each->ai_next) {
		char *place, *so_far = *places;
		int fd, error;

		*port_in(each->ai_addr) = port;
		if (repeats_earlier(addresses, each))
			continue;
		fd = listen_at(each);
		error = errno;
		place = describe(each->ai_addr, each->ai_addrlen);
		if (fd < 0) {
			status = fail(error, "cannot listen on %s: %s; choose another %s", place,
				      strerror(error),
				      error == EADDRNOTAVAIL ? "--listen" : "--port");
		} else {
			port = *port_in(each->ai_addr);
			vec_push(listeners, { fd, POLLIN });
			*places = text_format("%s%s%s", so_far ?: "", so_far ? " and " : "", place);
			free(so_far);
		}
		free(place);
	}
	return listeners->count && status != -EADDRINUSE ? 0 : status;
}

static int open_listeners(const struct receiver_request *request, listener_vec *listeners)
{
	bool is_open = request->address && !strcmp(request->address, "*");
	struct addrinfo wanted = { is_open ? AI_PASSIVE : 0, .ai_socktype = SOCK_STREAM };
	struct addrinfo *addresses;
	char *places = NULL;
	int status =
		getaddrinfo(is_open ? NULL : request->address, request->port, &wanted, &addresses);

	if (status)
		return fail(ENOENT, "cannot find the address '%s': %s; check --listen",
			    request->address ?: "localhost", gai_strerror(status));
	status = listen_at_all(addresses, listeners, &places);
	freeaddrinfo(addresses);
	if (!status)
		notice("listening on %s", places);
	free(places);
	return status;
}

static void forget(struct client *client)
{
	free(client->peer);
	free(client);
	senders--;
}

static void *serve(void *context)
{
	struct client *client = context;

	connection_run(client->request, client->socket, client->peer);
	forget(client);
	return NULL;
}

static void admit(const struct receiver_request *request, int listener)
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);
	int socket = accept4(listener, (struct sockaddr *)&address, &size, SOCK_CLOEXEC);
	struct client *client;
	pthread_t thread;

	if (socket < 0) {
		poll(NULL, 0, RETRY_MILLISECONDS); /* descriptors may have run out */
		return;
	}
	set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, QUIET_SECONDS);
	client = allocate(struct client);
	*client = (struct client){ request, socket, describe((struct sockaddr *)&address, size) };
	if (++senders <= MOST_SENDERS && !thread_start(&thread, serve, client)) {
		pthread_detach(thread);
		return;
	}
	protocol_write_line(socket, PROTOCOL_NO, "it has too many senders; try again later");
	close(socket);
	forget(client);
}

int receiver_run(const struct receiver_request *request)
{
	listener_vec listeners = { 0 };
	int status = open_listeners(request, &listeners);

	while (!status) {
		if (TEMP_FAILURE_RETRY(poll(listeners.items, listeners.count, -1)) < 0)
			status = fail_errno("cannot wait for senders");
		vec_each(listener, &listeners)
			if (!status && listener->revents)
				admit(request, listener->fd);
	}
	vec_each(listener, &listeners)
		close(listener->fd);
	vec_free(&listeners);
	return status;
}
