#include "user/observers/script_process.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/transport/destination.h"
#include "user/view/script/spool.h"

#define LONGEST_REPLY 2048
#define SHORTEST_PERIOD (10 * MILLISECOND)

/* Any message on the socket wakes the script, and its shutdown says that the recording is over. */
struct script_process {
	const char *path;
	pid_t supervisor;
	int socket;
	struct destination *file;
	struct spool_writer spool;
	uint64_t handed_over;
	uint64_t unsettled; /* the latest event's time, if the script may lack it; or 0 */
	bool wants_events;
	bool has_ended;
	char *error; /* why the script failed, or NULL */
};

struct reply {
	bool is_last;
	bool wants_events; /* other than those of the lifecycle */
	char error[LONGEST_REPLY];
};

static void send_reply(int socket, struct reply reply, int status)
{
	strncpy(reply.error, status ? failure() : "", sizeof(reply.error) - 1);
	send(socket, &reply, sizeof(reply), MSG_NOSIGNAL);
}

struct doorbell {
	int socket;
	bool is_over;
};

static void await_doorbell(void *context)
{
	struct doorbell *doorbell = context;
	char byte;

	doorbell->is_over = TEMP_FAILURE_RETRY(recv(doorbell->socket, &byte, 1, 0)) <= 0;
}

static void reply_and_await(void *context)
{
	struct doorbell *doorbell = context;

	send_reply(doorbell->socket, (struct reply){ 0 }, 0);
	await_doorbell(doorbell);
}

/* Runs the callbacks. The traced program starts only once uftrace_begin's output is flushed. */
static void follow(struct script *script, const struct script_job *job, struct doorbell *doorbell,
		   int spool)
{
	struct spool_reader reader = { spool };
	struct feed *feed = feed_create(script, &reader.catalog, job->style);

	script_begin(script);
	if (!script_has_exited(script))
		script_rest(script, reply_and_await, doorbell);
	while (!script_has_exited(script)) {
		if (spool_read(&reader, feed))
			continue;
		if (doorbell->is_over)
			break;
		script_rest(script, await_doorbell, doorbell);
	}
	spool_drain(&reader, feed);
	script_call(script, CALLBACK_END, NULL);
	feed_free(feed);
	spool_reader_free(&reader);
}

static void run_script(const struct script_job *job, int socket, int spool)
{
	struct doorbell doorbell = { socket };
	struct script *script;
	int status = script_open(&job->request, &script);

	if (!status) {
		send_reply(socket,
			   (struct reply){ .wants_events = script_has(script, CALLBACK_ENTRY) ||
							   script_has(script, CALLBACK_EXIT) ||
							   script_has(script, CALLBACK_EVENT) },
			   0);
		await_doorbell(&doorbell);
	}
	if (!status && !doorbell.is_over)
		follow(script, job, &doorbell, spool);
	send_reply(socket, (struct reply){ .is_last = true }, script_close(script, status));
}

static void do_nothing(int signal __attribute__((unused)))
{
}

/*
 * A signal to the whole process group is for the program, and the script is to see how that ends.
 * Unlike ignoring them, a handler is not handed down to what the script runs.
 */
static void survive_signals(void)
{
	static const int signals[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM,
				       SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i],
			  &(struct sigaction){ .sa_handler = do_nothing, .sa_flags = SA_RESTART },
			  NULL);
	signal(SIGCHLD, SIG_DFL);
}

/* Returns as fork() does. The child ends when its parent does. */
static pid_t fork_tied_child(void)
{
	pid_t parent = getpid(), child = fork();

	if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(EXIT_FAILURE);
	return child;
}

/* The recorder reaps all its children, so this process stands between to report how it ended. */
static void supervise(const struct script_job *job, int socket, int spool)
{
	int ending = 0, status = 0;
	pid_t runner;

	prctl(PR_SET_NAME, "script-runner"); /* so that ps tells it from the recorder */
	survive_signals();
	runner = fork_tied_child();
	if (!runner) {
		run_script(job, socket, spool);
		_exit(EXIT_SUCCESS);
	}
	if (runner < 0 || waitpid(runner, &ending, 0) < 0)
		status = fail_errno("cannot start a process for %s", job->request.path);
	else if (WIFSIGNALED(ending))
		status = fail(EINTR, "%s: the script was ended by signal %d (%s)",
			      job->request.path, WTERMSIG(ending), strsignal(WTERMSIG(ending)));
	else if (WEXITSTATUS(ending))
		status = fail(ECANCELED, "%s: the script exited with %d", job->request.path,
			      WEXITSTATUS(ending));
	send_reply(socket, (struct reply){ .is_last = true }, status);
	_exit(EXIT_SUCCESS);
}

static int script_status(const struct script_process *process)
{
	return process->error ? fail(ECANCELED, "%s", process->error) : 0;
}

/* If the peer closes with messages unread, one recv() fails with ECONNRESET before its replies. */
static void take_reply(struct script_process *process, int flags)
{
	struct reply reply;
	ssize_t size;

	if (process->has_ended)
		return;
	do
		size = recv(process->socket, &reply, sizeof(reply), flags);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	if (size < 0 && errno == EAGAIN)
		return;
	process->has_ended = size != sizeof(reply) || reply.is_last;
	if (size != sizeof(reply))
		process->error = text_format("%s: the script was killed", process->path);
	else if (*reply.error)
		process->error = text_copy(reply.error);
	else
		process->wants_events |= reply.wants_events;
}

/* Wakes the script. If the socket is full, it has wake-ups pending already. */
static void ring_doorbell(const struct script_process *process)
{
	send(process->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static int begin(void *context, const struct catalog *catalog)
{
	struct script_process *process = context;

	process->spool.catalog = catalog;
	ring_doorbell(process);
	take_reply(process, 0);
	return script_status(process);
}

static void put(void *context, uint32_t task, const struct event *event)
{
	struct script_process *process = context;

	if (process->has_ended || (!process->wants_events && event->kind != EVENT_TOPIC_INSTANT))
		return;
	spool_put(&process->spool, task, event);
	process->unsettled = event->time > process->unsettled ? event->time : process->unsettled;
}

static void hand_over(struct script_process *process, uint64_t settled)
{
	take_reply(process, MSG_DONTWAIT);
	if (process->has_ended)
		return;
	spool_flush(&process->spool, settled);
	ring_doorbell(process);
	process->handed_over = clock_now();
	process->unsettled = process->unsettled < settled ? 0 : process->unsettled;
}

static bool tick(void *context, uint64_t settled)
{
	struct script_process *process = context;

	if (process->unsettled && clock_now() - process->handed_over > SHORTEST_PERIOD)
		hand_over(process, settled);
	return true;
}

static void end(void *context)
{
	hand_over(context, UINT64_MAX);
}

int script_process_start(const struct script_job *job, observer_vec *observers,
			 struct script_process **started)
{
	struct script_process *process = *started = allocate(struct script_process);
	int ends[2], status = destination_prepare(NULL, &process->file);

	process->path = job->request.path;
	process->socket = -1;
	process->has_ended = true;
	if (status)
		return status;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_errno("cannot make a socket");
	process->socket = ends[0];
	process->spool.fd = destination_fd(process->file);
	process->supervisor = fork_tied_child();
	if (!process->supervisor) {
		close(ends[0]);
		supervise(job, ends[1], process->spool.fd);
	}
	if (process->supervisor < 0)
		status = fail_errno("cannot start a process for %s", process->path);
	close(ends[1]);
	process->has_ended = status;
	vec_push(observers, { process, begin, put, tick, end });
	take_reply(process, 0);
	return status ?: script_status(process);
}

int script_process_finish(struct script_process *process, int status)
{
	char *reason;

	if (!process)
		return status;
	reason = text_copy(failure());
	shutdown(process->socket, SHUT_WR);
	while (!process->has_ended)
		take_reply(process, 0);
	if (process->supervisor > 0)
		waitpid(process->supervisor, NULL, 0);
	if (status)
		fail(-status, "%s", reason);
	else if (process->spool.error)
		status = fail(-process->spool.error,
			      "%s missed events, which could not be kept for it: %s; set TMPDIR",
			      process->path, strerror(-process->spool.error));
	else
		status = script_status(process);
	if (process->socket >= 0)
		close(process->socket);
	destination_free(process->file);
	spool_writer_free(&process->spool);
	free(process->error);
	free(process);
	free(reason);
	return status;
}
