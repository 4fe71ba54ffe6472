/* The socket is abstract, so it leaves no file behind. Each side checks the other's user id. */
#include "user/observers/agent.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"

#define CALLERS_A_TICK 8
#define ANSWER_MILLISECONDS 30000

/* A request waits until earlier events have passed the old filters, but only this long. */
#define LONGEST_DELAY SECOND

struct agent {
	uint32_t process;
	agent_handler *handle;
	void *context;
	const struct catalog *catalog;
	int listener, caller;
	uint64_t called;
	bool has_tried;
};

/* As for attaching, a thread's id stands for its process. */
static socklen_t address_for(uint32_t task, struct sockaddr_un *address)
{
	char *status = file_text("/proc/%u/status", task);
	const char *leader = status ? file_text_field(status, "Tgid:") : NULL;
	uint32_t process = leader ? strtoul(leader, NULL, 10) : task;

	free(status);
	*address = (struct sockaddr_un){ AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "uktrace/%u/%u",
			geteuid(), process);
}

static bool is_same_user(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

static void start_listening(struct agent *agent)
{
	struct sockaddr_un address;
	socklen_t size =
		address_for(agent->process ?: agent->catalog->tasks.items[0].process, &address);

	agent->has_tried = true;
	agent->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (bind(agent->listener, (void *)&address, size) || listen(agent->listener, SOMAXCONN))
		notice("the agent cannot listen, so -p will not reach it: %s", strerror(errno));
}

static void hang_up(struct agent *agent)
{
	close(agent->caller);
	agent->caller = -1;
}

static void answer(struct agent *agent)
{
	char message[LONGEST_AGENT_REQUEST + 1];
	ssize_t size = recv(agent->caller, message, LONGEST_AGENT_REQUEST, MSG_DONTWAIT);
	const char *error;

	if (size < 0 && errno == EAGAIN && clock_now() - agent->called < LONGEST_DELAY)
		return;
	if (size > 0) {
		message[size] = 0;
		error = agent->handle(agent->context, message, size) ? failure() : "";
		send(agent->caller, error, strlen(error) + 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	hang_up(agent);
}

static bool tick(void *context, uint64_t settled)
{
	struct agent *agent = context;

	if (!agent->has_tried && agent->catalog->tasks.count)
		start_listening(agent);
	if (agent->caller >= 0 &&
	    (settled > agent->called || clock_now() - agent->called > LONGEST_DELAY))
		answer(agent);
	for (int i = 0; i < CALLERS_A_TICK && agent->caller < 0; i++) {
		agent->caller = accept4(agent->listener, NULL, NULL, SOCK_CLOEXEC);
		agent->called = clock_now();
		if (agent->caller < 0)
			break;
		if (!is_same_user(agent->caller))
			hang_up(agent);
	}
	return true;
}

static int begin(void *agent, const struct catalog *catalog)
{
	((struct agent *)agent)->catalog = catalog;
	return 0;
}

static void end(void *context)
{
	struct agent *agent = context;

	if (agent->caller >= 0)
		hang_up(agent);
	if (agent->listener >= 0)
		close(agent->listener);
}

void agent_listen(observer_vec *observers, uint32_t process, agent_handler *handle, void *context)
{
	static struct agent agent;

	agent = (struct agent){ process, handle, context, .listener = -1, .caller = -1 };
	vec_push(observers, { &agent, begin, NULL, tick, end });
}

int agent_connect(uint32_t process)
{
	struct sockaddr_un address;
	socklen_t size = address_for(process, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (!connect(fd, (void *)&address, size) && is_same_user(fd))
		return fd;
	close(fd);
	return -1;
}

int agent_ask(int socket, uint32_t process, const byte_vec *request)
{
	char error[LONGEST_AGENT_REQUEST] = "";

	if (send(socket, request->items, request->count, MSG_NOSIGNAL) < 0 ||
	    poll(&(struct pollfd){ socket, POLLIN }, 1, ANSWER_MILLISECONDS) < 1 ||
	    recv(socket, error, sizeof(error) - 1, 0) < 1)
		return fail(
			EIO,
			"the recording of process %u did not answer; it may have ended or be stopped",
			process);
	return *error ? fail(EINVAL, "%s", text_make_printable(error)) : 0;
}
