#include "user/record/host/relay.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/memory.h"

static const int passed_on[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
				 SIGUSR2, SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU };

int relay_open(struct relay *relay, struct inheritance *inheritance)
{
	sigset_t set;

	/* A failed write must not end uktrace either; its error is reported instead. */
	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		sigaddset(&set, passed_on[i]);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &inheritance->child_action);
	sigprocmask(SIG_BLOCK, &set, &inheritance->blocked);
	relay->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return relay->fd < 0 ? fail_errno("cannot watch for signals") : 0;
}

int relay_start_sentinel(struct relay *relay)
{
	int status = signal_sentinel_start(&relay->sentinel);

	relay->signalled = relay->sentinel.signalled;
	return status;
}

static bool is_job_control(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

void relay_receive(struct relay *relay)
{
	struct signalfd_siginfo info;
	uint64_t now = clock_now();

	while (read(relay->fd, &info, sizeof(info)) == sizeof(info)) {
		relay->late_interrupt |= info.ssi_signo == SIGINT && relay->is_alone;
		if ((int)info.ssi_signo == relay->own_signal) {
			relay->own_signals++;
		} else if (!relay->received[info.ssi_signo]) {
			relay->received[info.ssi_signo] = clock_now();
			relay->sent_after[info.ssi_signo] = relay->last_read;
		}
	}
	relay->last_read = now;
}

/* The child still blocks these, so one that it has got itself too is delivered only once. */
void relay_catch_up(struct relay *relay, pid_t program)
{
	relay_receive(relay);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++) {
		int signal = passed_on[i];

		if (!relay->received[signal] || is_job_control(signal))
			continue;
		kill(program, signal);
		relay->received[signal] = 0;
	}
}

static void pass_on(struct relay *relay, struct child *child, int signal)
{
	uint64_t own = child->pid ? relay->signalled[signal] : 0;

	relay->stop_requested |= is_job_control(signal);
	if (own && own + 5 * SAME_MOMENT >= relay->sent_after[signal])
		return;
	if (!child->has_ended)
		kill(child->pid, signal);
	else if (!is_job_control(signal))
		relay->end_requested = true;
}

static bool has_terminal(void)
{
	int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	bool foreground = terminal >= 0 && tcgetpgrp(terminal) == getpgrp();

	if (terminal >= 0)
		close(terminal);
	return foreground;
}

void relay_run(struct relay *relay, struct child *child)
{
	if (child->has_ended && !relay->is_alone) {
		relay_receive(relay);
		relay->is_alone = true;
	}
	relay->waiting = false;
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++) {
		int signal = passed_on[i];

		if (!relay->received[signal])
			continue;
		if (clock_now() - relay->received[signal] < SAME_MOMENT ||
		    signal_sentinel_is_behind(&relay->sentinel)) {
			relay->waiting = true;
			continue;
		}
		pass_on(relay, child, signal);
		relay->received[signal] = 0;
	}
	/* The shell watches uktrace, so that must stop when the program has, and not before. */
	if (relay->stop_requested ? child->is_stopped || child->has_ended :
				    child->is_stopped && has_terminal()) {
		relay->stop_requested = child->is_stopped = false;
		kill(getpid(), SIGSTOP);
		if (!child->has_ended && relay->signalled[SIGCONT] + 5 * SAME_MOMENT < clock_now())
			kill(child->pid, SIGCONT);
	}
}

bool relay_owes_interrupt(const struct relay *relay, const struct inheritance *inheritance)
{
	struct sigaction action;

	sigaction(SIGINT, NULL, &action);
	return relay->late_interrupt && !relay->end_requested && action.sa_handler == SIG_DFL &&
	       !sigismember(&inheritance->blocked, SIGINT);
}

void relay_close(struct relay *relay, const struct inheritance *inheritance)
{
	signal_sentinel_stop(&relay->sentinel);
	if (relay->fd >= 0) {
		relay_receive(relay);
		close(relay->fd);
	}
	sigaction(SIGCHLD, &inheritance->child_action, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}
