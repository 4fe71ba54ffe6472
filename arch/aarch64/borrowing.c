#include "arch/borrowing.h"

#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "arch/aarch64/encoding.h"

/* Words of the registers. */
#define FRAME_REGISTER 19
#define CALL_NUMBER 8
#define SP 31
#define PC 32
#define PSTATE 33
#define FIRST_ARGUMENT_OF_CALL 34

#define BRANCH_TYPE (3U << 10)
#define JUMP_REACH (1L << 27)
#define NT_STREAMING_SVE 0x40b
#define HAS_SCALABLE_STATE 1

/* The frame: the signal mask, the flags, x0 to x19, and x30. */
#define SAVED_REGISTERS 20
#define FRAME_WORDS 24

#define MOVE_NUMBER(reg, number) (0xd2800000U | (number) << 5 | (reg))
#define MOVE(to, from) (0xaa0003e0U | (from) << 16 | (to))
#define SVC 0xd4000001U
#define STUB_SVC 2

const size_t arch_register_bytes = (PSTATE + 1) * sizeof(uint64_t);
const unsigned arch_ip_word = PC, arch_sp_word = SP;

const char *arch_injection_obstacle(void)
{
	return NULL;
}

static bool has_scalable_state(pid_t thread, long set)
{
	struct {
		uint32_t size, most_size;
		uint16_t length, most_length, flags, reserved;
	} header = { 0 };

	ptrace(PTRACE_GETREGSET, thread, set, &(struct iovec){ &header, sizeof(header) });
	return header.flags & HAS_SCALABLE_STATE;
}

bool arch_may_borrow(pid_t thread)
{
	return !has_scalable_state(thread, NT_ARM_SVE) &&
	       !has_scalable_state(thread, NT_STREAMING_SVE);
}

uint64_t arch_call_argument(const struct thread_registers *registers, int index)
{
	return registers->words[index];
}

/* The kernel has forgotten the call by the time of a stop, and the result has replaced x0. */
long arch_interrupted_call(const struct thread_registers *stopped,
			   const struct thread_registers *asleep)
{
	return asleep && (long)stopped->words[0] == -EINTR &&
			       stopped->words[PC] == asleep->words[PC] ?
		       (long)stopped->words[CALL_NUMBER] :
		       -1;
}

void arch_restart_call(struct thread_registers *stopped, const struct thread_registers *asleep)
{
	stopped->words[0] = asleep->words[FIRST_ARGUMENT_OF_CALL];
	stopped->words[PC] -= WIDTH;
}

/* Whether the kernel keeps how much of this call's time is left, for restart_syscall. */
static bool has_restart_block(const uint64_t *x)
{
	switch (x[CALL_NUMBER]) {
	case SYS_nanosleep:
		return true;
	case SYS_clock_nanosleep:
		return !(x[1] & TIMER_ABSTIME);
	case SYS_futex:
		return (x[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && x[3];
	default:
		return false;
	}
}

static void write_code(struct stub *stub, uint64_t resumption)
{
	static const uint32_t start[] = {
		MOVE(1, 0), /* a function returns to here */
		MOVE_NUMBER(8, SYS_getpid),
		SVC,
		MOVE_NUMBER(8, SYS_rt_sigprocmask),
		MOVE_NUMBER(0, SIG_SETMASK),
		MOVE(1, FRAME_REGISTER),
		MOVE_NUMBER(2, 0),
		MOVE_NUMBER(3, 8),
		SVC,
		0xf94007e0, /* ldr x0, [sp, #8] */
		0xd51b4200, /* msr nzcv, x0 */
	};
	uint32_t words[STUB_BYTES / WIDTH] = { 0 }, *at = mempcpy(words, start, sizeof(start));

	for (uint32_t x = 0; x < SAVED_REGISTERS; x += 2) /* ldp, from [sp, #16] on */
		*at++ = 0xa94003e0 | (x + 2) << 15 | (x + 1) << 10 | x;
	*at++ = 0xf94003fe | (SAVED_REGISTERS + 2) << 10; /* ldr x30, [sp, #176] */
	*at++ = 0x910003ff | FRAME_WORDS * sizeof(uint64_t) << 10; /* add sp, sp, #192 */
	*at = 0x14000000 | ((resumption - stub->address) / WIDTH - (at - words)) % (1 << 26);
	memcpy(stub->code, words, sizeof(words));
}

/* The kernel has moved the thread back to its svc already, but would set x8 only after the stop. */
bool arch_make_stub(struct stub *stub, struct thread_registers *registers, uint64_t signal_mask,
		    uint64_t asleep_ip)
{
	if (labs((long)(registers->words[PC] - stub->address)) > JUMP_REACH - STUB_BYTES)
		return false;
	if (asleep_ip == registers->words[PC] + WIDTH && has_restart_block(registers->words))
		registers->words[CALL_NUMBER] = SYS_restart_syscall;
	write_code(stub, registers->words[PC]);
	stub->stop_address = stub->address + (uint64_t)(STUB_SVC + 1) * WIDTH;
	stub->frame_size = FRAME_WORDS * sizeof(uint64_t);
	stub->saved_address = stub->frame_address = registers->words[SP] - stub->frame_size;
	stub->frame[0] = signal_mask;
	stub->frame[1] = registers->words[PSTATE];
	memcpy(stub->frame + 2, registers->words, SAVED_REGISTERS * sizeof(uint64_t));
	stub->frame[2 + SAVED_REGISTERS] = registers->words[LINK_REGISTER];
	return true;
}

static void aim(struct thread_registers *registers, const struct stub *stub, uint64_t ip)
{
	registers->words[PC] = ip;
	registers->words[SP] = registers->words[FRAME_REGISTER] = stub->frame_address;
	registers->words[PSTATE] &= ~BRANCH_TYPE;
}

void arch_aim_at_system_call(struct thread_registers *registers, const struct stub *stub,
			     long number, const uint64_t arguments[6])
{
	aim(registers, stub, stub->address + (uint64_t)STUB_SVC * WIDTH);
	memcpy(registers->words, arguments, 6 * sizeof(*arguments));
	registers->words[CALL_NUMBER] = number;
}

void arch_aim_at_function(struct thread_registers *registers, const struct stub *stub,
			  uint64_t function, const uint64_t arguments[4])
{
	aim(registers, stub, function);
	memcpy(registers->words, arguments, 4 * sizeof(*arguments));
	registers->words[LINK_REGISTER] = stub->address;
}

long arch_borrowed_result(const struct thread_registers *registers, bool of_function)
{
	return (long)registers->words[of_function];
}

/* Behind pc come the flags, a word of padding, and the heading of the vectors' record. */
bool arch_find_signal_frame(const uint64_t *words, size_t count,
			    uint64_t address __attribute__((unused)), size_t *at)
{
	const uint64_t heading = FPSIMD_MAGIC | (uint64_t)sizeof(struct fpsimd_context) << 32;

	for (size_t i = *at > PC ? *at : PC; i + 3 < count; i++) {
		if (words[i + 3] != heading)
			continue;
		*at = i;
		return true;
	}
	return false;
}

/* No patch here replaces anything but one whole instruction, so none needs to be jumped out of. */
uint64_t arch_jump_target(const uint8_t *code __attribute__((unused)),
			  size_t length __attribute__((unused)),
			  uint64_t address __attribute__((unused)))
{
	return 0;
}
