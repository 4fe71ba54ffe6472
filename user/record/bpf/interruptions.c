#include "user/record/bpf/interruptions.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/record/memory_map.h"

#define TIMEOUT_ARGUMENT 3

struct interruption {
	struct system_call call; /* the program's, with the result that it has so far */
	uint64_t piece; /* the size of the transfer that stands in for it */
	uint64_t deadline; /* of a wait, counted from its first interruption */
	bool replaced; /* the task's registers are not those of `call` */
	bool entered;
};

bool interruptions_ignores(pid_t task, int signal)
{
	char *status = file_text("/proc/%d/status", task);
	const char *ignored = file_text_field(status, "SigIgn:"),
		   *caught = file_text_field(status, "SigCgt:");
	bool by_default = signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH;
	bool ignores = ignored && caught &&
		       (strtoull(ignored, NULL, 16) >> (signal - 1) & 1 ||
			(by_default && !(strtoull(caught, NULL, 16) >> (signal - 1) & 1)));

	free(status);
	return ignores;
}

static bool find_piece(pid_t task, uint64_t list, uint64_t count, uint64_t done,
		       struct iovec *piece)
{
	for (uint64_t i = 0;
	     i < count && memory_map_peek(task, list + i * sizeof(*piece), piece, sizeof(*piece));
	     i++) {
		if (done < piece->iov_len) {
			*piece = (struct iovec){ (char *)piece->iov_base + done,
						 piece->iov_len - done };
			return true;
		}
		done -= piece->iov_len;
	}
	return false;
}

/* The call that moves the next of the bytes that a transfer has left. */
static bool continue_transfer(pid_t task, struct interruption *state, struct system_call *next)
{
	const uint64_t *arguments = state->call.arguments;
	uint64_t done = state->call.result;
	struct iovec piece = { (char *)arguments[1] + done, arguments[2] - done };
	long number = state->call.number;
	struct msghdr message;
	bool more;

	*next = state->call;
	if (number == SYS_writev) {
		next->number = SYS_write;
		more = find_piece(task, arguments[1], arguments[2], done, &piece);
	} else if (number == SYS_sendmsg) {
		*next = (struct system_call){ SYS_sendto,
					      { arguments[0], [3] = arguments[2] },
					      .ip = next->ip };
		more = memory_map_peek(task, arguments[1], &message, sizeof(message)) &&
		       find_piece(task, (uintptr_t)message.msg_iov, message.msg_iovlen, done,
				  &piece);
	} else {
		more = done < arguments[2] &&
		       (number == SYS_write || number == SYS_sendto ||
			(number == SYS_recvfrom &&
			 (arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL));
	}
	next->arguments[1] = (uintptr_t)piece.iov_base;
	next->arguments[2] = state->piece = piece.iov_len;
	return more;
}

static bool has_timeout(const struct system_call *call)
{
#ifdef SYS_epoll_wait
	if (call->number == SYS_epoll_wait)
		return (int)call->arguments[TIMEOUT_ARGUMENT] > 0;
#endif
	return call->number == SYS_epoll_pwait && (int)call->arguments[TIMEOUT_ARGUMENT] > 0;
}

/* How long it had waited is unknown, but a periodic signal must not put its timeout off for ever.
 */
static void continue_wait(struct interruption *state, struct system_call *next)
{
	uint64_t now = clock_now();

	*next = state->call;
	state->piece = 0;
	if (!has_timeout(next))
		return;
	state->deadline =
		state->deadline ?: now + (int)next->arguments[TIMEOUT_ARGUMENT] * MILLISECOND;
	next->arguments[TIMEOUT_ARGUMENT] =
		state->deadline > now ? (state->deadline - now - 1) / MILLISECOND + 1 : 0;
}

static void drop(struct table *table, pid_t task)
{
	free(table_get(table, task));
	table_remove(table, task);
}

void interruptions_forget(struct interruptions *interruptions, pid_t task)
{
	drop(&interruptions->by_task, task);
	drop(&interruptions->last_calls, task);
}

static void note_last_call(struct interruptions *interruptions, pid_t task)
{
	struct __ptrace_syscall_info info = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, task, sizeof(info), &info);
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY)
		return;
	drop(&interruptions->last_calls, task);
	table_put(&interruptions->last_calls, task,
		  duplicate(&(struct last_call){ info.instruction_pointer, info.entry.args[0] },
			    sizeof(struct last_call)));
}

static bool supply_first_argument(struct interruptions *interruptions, pid_t task,
				  struct system_call *call)
{
	const struct last_call *noted = table_get(&interruptions->last_calls, task);
	struct last_call last = noted ? *noted : (struct last_call){ 0 };

	if (interruptions->kernel && !kernel_find_last_call(interruptions->kernel, task, &last))
		return false;
	call->arguments[0] = last.first_argument;
	return last.ip == call->ip;
}

bool interruptions_at_stop(struct interruptions *interruptions, pid_t task, bool spurious)
{
	struct interruption *old = table_get(&interruptions->by_task, task);
	struct interruption state = { .deadline = old ? old->deadline : 0, .replaced = true };
	struct system_call next;

	if (old && old->replaced)
		arch_set_call(task, &old->call);
	drop(&interruptions->by_task, task);
	if (!spurious || !arch_get_call(task, &state.call) ||
	    (LOSES_FIRST_ARGUMENT && !supply_first_argument(interruptions, task, &state.call)))
		return false;
	/* An interrupted close has closed all the same. */
	if (state.call.result == -EINTR && state.call.number != SYS_close)
		continue_wait(&state, &next);
	else if (state.call.result <= 0 || !continue_transfer(task, &state, &next))
		return false;
	arch_repeat_call(task, &next);
	table_put(&interruptions->by_task, task, duplicate(&state, sizeof(state)));
	return true;
}

bool interruptions_at_call(struct interruptions *interruptions, pid_t task)
{
	struct interruption *state = table_get(&interruptions->by_task, task);
	struct system_call made, next;

	if (LOSES_FIRST_ARGUMENT && !interruptions->kernel)
		note_last_call(interruptions, task);
	if (!state || !state->replaced || !arch_get_call(task, &made))
		return false;
	state->entered = !state->entered;
	if (state->entered)
		return true;
	if (!state->piece)
		state->call.result = made.result;
	else if (made.result > 0)
		state->call.result += made.result;
	if (state->piece && made.result == (long)state->piece &&
	    continue_transfer(task, state, &next)) {
		arch_repeat_call(task, &next);
		return true;
	}
	arch_set_call(task, &state->call);
	state->replaced = false;
	/* The stop for the signal comes next, and needs the deadline. */
	if (state->call.result != -EINTR)
		drop(&interruptions->by_task, task);
	return false;
}

void interruptions_let_go(struct interruptions *interruptions, pid_t task)
{
	struct interruption *state = table_get(&interruptions->by_task, task);

	if (state && state->piece && !state->entered)
		arch_set_call(task, &state->call);
	else if (state && state->call.result == -EINTR && !state->entered)
		arch_repeat_call(task, &state->call);
}

void interruptions_free(struct interruptions *interruptions)
{
	table_clear(&interruptions->by_task, free);
	table_clear(&interruptions->last_calls, free);
}
