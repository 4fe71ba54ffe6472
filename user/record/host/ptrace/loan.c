#include "user/record/host/ptrace/loan.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/file.h"

/* Linux 5.13 and later; the C library's headers may be older. */
#define GET_RSEQ_CONFIGURATION 0x420f

static bool write_at(int memory, const void *bytes, size_t size, uint64_t address)
{
	return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

/* The kernel would find the thread outside its restartable sequence, and not restart that. */
static bool is_in_sequence(const struct halted_thread *thread, int memory)
{
	struct {
		uint64_t area;
		uint32_t size, signature, flags, padding;
	} configuration = { 0 };
	uint64_t address = 0, sequence[3] = { 0 };

	ptrace(GET_RSEQ_CONFIGURATION, thread->id, sizeof(configuration), &configuration);
	return configuration.area &&
	       !file_read_at(memory, &address, sizeof(address),
			     (off_t)(configuration.area + sizeof(uint64_t))) &&
	       address && !file_read_at(memory, sequence, sizeof(sequence), (off_t)address) &&
	       thread->registers.words[arch_ip_word] - sequence[1] < sequence[2];
}

bool loan_begin(struct loan *loan, struct halted_thread *thread, int memory, const cave_vec *caves)
{
	struct stub *stub = &loan->stub;

	*loan = (struct loan){ thread, memory };
	if (!thread->is_free || !arch_may_borrow(thread->id) || is_in_sequence(thread, memory) ||
	    ptrace(PTRACE_GETSIGMASK, thread->id, sizeof(loan->signal_mask), &loan->signal_mask))
		return false;
	vec_each(cave, caves) {
		struct thread_registers resumed = thread->registers;

		stub->address = cave->address;
		if (!arch_make_stub(stub, &resumed, loan->signal_mask, thread->asleep_ip))
			continue;
		/* Unlike /proc/PID/mem, this does not write into a stack's guard page. */
		if (process_vm_writev(
			    thread->id, &(struct iovec){ stub->frame, stub->frame_size }, 1,
			    &(struct iovec){ (void *)stub->frame_address, stub->frame_size }, 1,
			    0) != (ssize_t)stub->frame_size)
			return false;
		if (!write_at(memory, stub->code, STUB_BYTES, cave->address))
			continue;
		thread->registers = resumed;
		loan->cave = cave;
		return true;
	}
	return false;
}

/* The stop is not waited for, which would take a signal from it. */
static bool resume(pid_t thread, enum __ptrace_request how, long signal, siginfo_t *stop)
{
	return !ptrace(how, thread, NULL, signal) &&
	       !TEMP_FAILURE_RETRY(
		       waitid(P_PID, thread, stop, WSTOPPED | WEXITED | WNOWAIT | __WALL)) &&
	       !ptrace(PTRACE_GETSIGINFO, thread, NULL, stop);
}

bool loan_leave_call(pid_t thread)
{
	siginfo_t stop;

	return !ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) &&
	       resume(thread, PTRACE_CONT, 0, &stop);
}

/* The registers go first: the stub's end undoes both steps. */
static bool aim(struct loan *loan, const struct halted_thread *aimed)
{
	const uint64_t all = UINT64_MAX;

	if (!halted_thread_write(aimed) ||
	    (!loan->has_begun && ptrace(PTRACE_SETSIGMASK, aimed->id, sizeof(all), &all)))
		return false;
	return loan->has_begun = true;
}

/* Only SIGSTOP and faults get through the mask. The first is passed on when the loan ends. */
static long run(struct loan *loan, struct halted_thread *aimed, bool is_function)
{
	siginfo_t stop;

	if (loan->error || !aim(loan, aimed))
		return loan->error = loan->error ?: -ESRCH;
	for (int stops = 0; stops < 2;) {
		if (!resume(aimed->id, PTRACE_SYSCALL, 0, &stop) || !halted_thread_read(aimed))
			return loan->error = -ESRCH;
		if (stop.si_code == (SIGTRAP | 0x80) && stop.si_signo == SIGTRAP)
			stops += aimed->registers.words[arch_ip_word] == loan->stub.stop_address;
		else if (stop.si_signo == SIGSTOP && stop.si_code >> 8 != PTRACE_EVENT_STOP)
			loan->owes_stop |= stop.si_code != SI_KERNEL;
		else if (stop.si_code >> 8 != PTRACE_EVENT_STOP)
			return loan->error = -EFAULT;
	}
	return arch_borrowed_result(&aimed->registers, is_function);
}

long loan_system_call(struct loan *loan, long number, const uint64_t arguments[6])
{
	struct halted_thread aimed = *loan->thread;

	arch_aim_at_system_call(&aimed.registers, &loan->stub, number, arguments);
	return run(loan, &aimed, false);
}

long loan_call(struct loan *loan, uint64_t function, const uint64_t arguments[4])
{
	struct halted_thread aimed = *loan->thread;

	arch_aim_at_function(&aimed.registers, &loan->stub, function, arguments);
	return run(loan, &aimed, true);
}

/* The mask goes first: the stub's end would set it again. */
void loan_end(struct loan *loan)
{
	pid_t id = loan->thread->id;

	if (loan->has_begun && loan_leave_call(id)) {
		ptrace(PTRACE_SETSIGMASK, id, sizeof(loan->signal_mask), &loan->signal_mask);
		halted_thread_write(loan->thread);
	}
	write_at(loan->memory, loan->cave->original, STUB_BYTES, loan->cave->address);
	if (loan->owes_stop)
		kill(id, SIGSTOP);
}

void loan_end_with_call(struct loan *loan, uint64_t function, const uint64_t arguments[4])
{
	struct halted_thread aimed = *loan->thread;

	arch_aim_at_function(&aimed.registers, &loan->stub, function, arguments);
	aim(loan, &aimed);
	if (loan->owes_stop)
		kill(aimed.id, SIGSTOP);
}
