/* Calls that block on descriptors. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "blocking.h"

#define PART 10
#define WHOLE (2 * PART)
#define LARGE (1 << 20)

static const char message[WHOLE] = "first half, and last";
static __thread char buffer[100];

/* What is written to `far` can be read from `near`. */
struct ends {
	int near, far;
};

static struct ends new_pipe(void)
{
	int fds[2];

	CHECK(!pipe(fds));
	return (struct ends){ fds[0], fds[1] };
}

static struct ends new_pair(int type)
{
	int fds[2];

	CHECK(!socketpair(AF_UNIX, type, 0, fds));
	return (struct ends){ fds[0], fds[1] };
}

struct listener {
	int fd;
	struct sockaddr_storage address;
	socklen_t length;
};

/* On loopback, or with an abstract name that the kernel chooses. One connection fills its queue. */
static struct listener new_listener(int family)
{
	struct sockaddr_in any = { family, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct listener new = { socket(family, SOCK_STREAM, 0), .length = sizeof(new.address) };

	CHECK(!bind(new.fd, (void *)&any, family == AF_INET ? sizeof(any) : sizeof(sa_family_t)));
	CHECK(!listen(new.fd, 0) && !getsockname(new.fd, (void *)&new.address, &new.length));
	return new;
}

static int connected_to(const struct listener *listener)
{
	int fd = socket(listener->address.ss_family, SOCK_STREAM, 0);

	CHECK(!connect(fd, (void *)&listener->address, listener->length));
	return fd;
}

static struct ends new_tcp(void)
{
	struct listener listener = new_listener(AF_INET);
	int far = connected_to(&listener), small = 1 << 16;

	CHECK(!setsockopt(far, SOL_SOCKET, SO_SNDBUF, &small, sizeof(small)));
	return (struct ends){ accept(listener.fd, NULL, NULL), far };
}

static struct ends new_terminal(int least, int tenths)
{
	struct termios settings = { .c_cflag = CREAD | CS8 | B38400 };
	struct ends ends;

	settings.c_cc[VMIN] = least;
	settings.c_cc[VTIME] = tenths;
	CHECK(!openpty(&ends.far, &ends.near, NULL, &settings, NULL));
	return ends;
}

static int with_timeout(int fd, int option)
{
	CHECK(!setsockopt(fd, SOL_SOCKET, option, &TIMEOUT_VAL, sizeof(struct timeval)));
	return fd;
}

static struct ends with_low_water(struct ends ends)
{
	CHECK(!setsockopt(ends.near, SOL_SOCKET, SO_RCVLOWAT, &(int){ WHOLE }, sizeof(int)));
	return ends;
}

/* Reads */

static void send_first_part(int fd)
{
	CHECK(write(fd, message, PART) == PART);
}

static void send_last_part_at_release(int fd)
{
	if (is_peer())
		end_peer(write(fd, message + PART, PART) == PART);
}

static void read_in_two_parts(struct ends ends)
{
	long result;

	send_first_part(ends.far);
	send_last_part_at_release(ends.far);
	result = read(ends.near, buffer, sizeof(buffer));
	expect_release(result == WHOLE && memcmp(buffer, message, WHOLE) ? 0 : result, WHOLE);
}

static void read_first_part_only(struct ends ends)
{
	while (next_round()) {
		send_first_part(ends.far);
		expect_timeout(read(ends.near, buffer, sizeof(buffer)), PART);
	}
}

static void pipe_read(void)
{
	struct ends ends = new_pipe();

	send_last_part_at_release(ends.far);
	expect_release(read(ends.near, buffer, sizeof(buffer)), PART);
}

static void unix_low_water(void)
{
	read_in_two_parts(with_low_water(new_pair(SOCK_STREAM)));
}

/* TCP wakes a reader only when its queue alone reaches the mark. */
static void tcp_low_water(void)
{
	struct ends ends = with_low_water(new_tcp());

	send_first_part(ends.far);
	if (is_peer())
		end_peer(write(ends.far, message, WHOLE) == WHOLE);
	expect_release(read(ends.near, buffer, WHOLE), WHOLE);
}

static void low_water_timeout(void)
{
	struct ends ends = with_low_water(new_pair(SOCK_STREAM));

	with_timeout(ends.near, SO_RCVTIMEO);
	read_first_part_only(ends);
}

static void tcp_wait_all(void)
{
	struct ends ends = new_tcp();

	send_first_part(ends.far);
	send_last_part_at_release(ends.far);
	expect_release(recv(ends.near, buffer, WHOLE, MSG_WAITALL), WHOLE);
}

static void recv_timeout(void)
{
	int fd = with_timeout(new_tcp().near, SO_RCVTIMEO);

	while (next_round())
		expect_timeout(recv(fd, buffer, WHOLE, 0), -EAGAIN);
}

static long receive_two(int fd)
{
	struct iovec room = { buffer, sizeof(buffer) };
	struct mmsghdr one = { { .msg_iov = &room, .msg_iovlen = 1 } };

	return recvmmsg(fd, (struct mmsghdr[]){ one, one }, 2, 0, NULL);
}

static void recvmmsg_of_two(void)
{
	struct ends ends = new_pair(SOCK_DGRAM);

	send_first_part(ends.far);
	send_last_part_at_release(ends.far);
	expect_release(receive_two(ends.near), 2);
}

static void recvmmsg_timeout(void)
{
	struct ends ends = new_pair(SOCK_DGRAM);

	with_timeout(ends.near, SO_RCVTIMEO);
	while (next_round()) {
		send_first_part(ends.far);
		expect_timeout(receive_two(ends.near), 1);
	}
}

static void terminal_vmin(void)
{
	read_in_two_parts(new_terminal(WHOLE, 0));
}

static void terminal_vmin_timeout(void)
{
	read_first_part_only(new_terminal(WHOLE, TIMEOUT_MS / 100));
}

static void terminal_timeout(void)
{
	int fd = new_terminal(0, TIMEOUT_MS / 100).near;

	while (next_round())
		expect_timeout(read(fd, buffer, sizeof(buffer)), 0);
}

/* Writes */

/* Returns what is to be written, which a peer reads and checks at the release. */
static char *large_data_for(int reader)
{
	uint32_t *data = new_memory(LARGE);
	char *got = new_memory(LARGE);
	long done = 0, more = 1;

	for (size_t i = 0; i < LARGE / sizeof(*data); i++)
		data[i] = i;
	if (!is_peer())
		return (char *)data;
	while (done < LARGE && more > 0)
		done += more = read(reader, got + done, LARGE - done);
	end_peer(!memcmp(got, data, LARGE));
}

static void pipe_write(void)
{
	struct ends ends = new_pipe();

	expect_release(write(ends.far, large_data_for(ends.near), LARGE), LARGE);
}

static void unix_writev(void)
{
	struct ends ends = new_pair(SOCK_STREAM);
	char *data = large_data_for(ends.near);
	struct iovec halves[] = { { data, LARGE / 2 }, { data + LARGE / 2, LARGE / 2 } };

	expect_release(writev(ends.far, halves, 2), LARGE);
}

static void tcp_sendmsg(void)
{
	struct ends ends = new_tcp();
	struct iovec all = { large_data_for(ends.near), LARGE };

	expect_release(sendmsg(ends.far, &(struct msghdr){ .msg_iov = &all, .msg_iovlen = 1 }, 0),
		       LARGE);
}

static void send_timeout(void)
{
	int fd = with_timeout(new_pair(SOCK_STREAM).far, SO_SNDTIMEO);

	while (send(fd, message, WHOLE, MSG_DONTWAIT) > 0)
		;
	while (next_round())
		expect_timeout(send(fd, message, WHOLE, 0), -EAGAIN);
}

/* Connections */

static void accept_timeout(void)
{
	int fd = with_timeout(new_listener(AF_INET).fd, SO_RCVTIMEO);

	while (next_round())
		expect_timeout(accept(fd, NULL, NULL), -EAGAIN);
}

static void connect_to_full_queue(int family, long expected)
{
	struct listener listener = new_listener(family);

	connected_to(&listener);
	CHECK(poll(&(struct pollfd){ listener.fd, POLLIN }, 1, -1) == 1);
	while (next_round()) {
		int fd = with_timeout(socket(family, SOCK_STREAM, 0), SO_SNDTIMEO);

		expect_timeout(connect(fd, (void *)&listener.address, listener.length), expected);
		close(fd);
	}
}

static void unix_connect_timeout(void)
{
	connect_to_full_queue(AF_UNIX, -EAGAIN);
}

static void tcp_connect_timeout(void)
{
	connect_to_full_queue(AF_INET, -EINPROGRESS);
}

/* Readiness and completions */

static void epoll_for_ever(void)
{
	struct epoll_event event = { EPOLLIN };
	struct ends ends = new_pipe();
	int fd = epoll_create1(0);

	CHECK(!epoll_ctl(fd, EPOLL_CTL_ADD, ends.near, &event));
	send_last_part_at_release(ends.far);
	expect_release(epoll_wait(fd, &event, 1, -1), 1);
}

static void epoll_timeout(void)
{
	struct epoll_event event;
	int fd = epoll_create1(0);

	while (next_round())
		expect_timeout(epoll_wait(fd, &event, 1, TIMEOUT_MS), 0);
}

static void poll_timeout(void)
{
	struct pollfd idle = { new_pipe().near, POLLIN };

	while (next_round())
		expect_timeout(poll(&idle, 1, TIMEOUT_MS), 0);
}

static void select_timeout(void)
{
	while (next_round())
		expect_timeout(select(0, NULL, NULL, NULL, &TIMEOUT_VAL), 0);
}

static aio_context_t new_aio(void)
{
	aio_context_t context = 0;

	CHECK(!syscall(SYS_io_setup, 2, &context));
	return context;
}

static void aio_submit_poll(aio_context_t context, int fd, int events)
{
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_POLL,
				.aio_fildes = fd,
				.aio_buf = events };

	CHECK(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }) == 1);
}

static void aio_of_two(void)
{
	aio_context_t context = new_aio();
	struct ends ends = new_pipe();
	struct io_event events[2];

	aio_submit_poll(context, ends.far, POLLOUT);
	aio_submit_poll(context, ends.near, POLLIN);
	send_last_part_at_release(ends.far);
	expect_release(syscall(SYS_io_getevents, context, 2, 2, events, NULL), 2);
}

static void aio_timeout(void)
{
	aio_context_t context = new_aio();
	struct io_event event;

	while (next_round())
		expect_timeout(syscall(SYS_io_getevents, context, 1, 1, &event, &TIMEOUT_SPEC), 0);
}

/* The call returns what it submitted even if its wait is cut short, so completions are counted. */
static void io_uring_of_two(void)
{
	struct io_uring_params params = { 0 };
	int fd = syscall(SYS_io_uring_setup, 2, &params);
	char *rings = mmap(NULL, params.sq_off.array + 2 * sizeof(uint32_t), PROT_READ | PROT_WRITE,
			   MAP_SHARED, fd, IORING_OFF_SQ_RING);
	struct io_uring_sqe *requests = mmap(NULL, 2 * sizeof(*requests), PROT_READ | PROT_WRITE,
					     MAP_SHARED, fd, IORING_OFF_SQES);
	struct ends ends = new_pipe();
	long result;

	CHECK(rings != MAP_FAILED && requests != MAP_FAILED);
	requests[0] = (struct io_uring_sqe){ IORING_OP_NOP };
	requests[1] = (struct io_uring_sqe){ IORING_OP_POLL_ADD, .fd = ends.near,
					     .poll32_events = POLLIN };
	((uint32_t *)(rings + params.sq_off.array))[1] = 1;
	*(uint32_t *)(rings + params.sq_off.tail) = 2;
	send_last_part_at_release(ends.far);
	result = syscall(SYS_io_uring_enter, fd, 2, 2, IORING_ENTER_GETEVENTS, NULL, 0);
	expect_release(result == 2 ? *(uint32_t *)(rings + params.cq_off.tail) : result, 2);
}

static void io_uring_timeout(void)
{
	int fd = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });
	struct io_uring_getevents_arg wait = { .ts = (uintptr_t)&TIMEOUT_SPEC };

	while (next_round())
		expect_timeout(syscall(SYS_io_uring_enter, fd, 0, 1,
				       IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &wait,
				       sizeof(wait)),
			       -ETIME);
}

const struct blocking_call io_calls[] = {
	CALL(pipe_read),
	CALL(unix_low_water),
	CALL(tcp_low_water),
	CALL(low_water_timeout),
	CALL(tcp_wait_all),
	CALL(recv_timeout),
	CALL(recvmmsg_of_two),
	CALL(recvmmsg_timeout),
	CALL(terminal_vmin),
	CALL(terminal_vmin_timeout),
	CALL(terminal_timeout),
	CALL(pipe_write),
	CALL(unix_writev),
	CALL(tcp_sendmsg),
	CALL(send_timeout),
	CALL(accept_timeout),
	CALL(unix_connect_timeout),
	CALL(tcp_connect_timeout),
	CALL(epoll_for_ever),
	CALL(epoll_timeout),
	CALL(poll_timeout),
	CALL(select_timeout),
	CALL(aio_of_two),
	CALL(aio_timeout),
	CALL(io_uring_of_two),
	CALL(io_uring_timeout),
	{ 0 },
};
