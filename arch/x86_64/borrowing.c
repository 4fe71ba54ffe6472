#include "arch/borrowing.h"

#include <asm/hwcap2.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/reg.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "arch/traits.h"

#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516
#define SYSCALL_LENGTH 2
#define DIRECTION_FLAG 0x400

#define USER_CODE_SEGMENT 0x33
#define WORDS_BEFORE_IP 21 /* in a ucontext_t */
#define FARTHEST_FP_STATE 1024

const size_t arch_register_bytes = sizeof(struct user_regs_struct);
const unsigned arch_ip_word = RIP, arch_sp_word = RSP;

/* rbx points to the signal mask, which the registers follow. */
static const uint8_t stub_code[] = {
	0x48, 0x89,
	0xc7, /* mov %rax, %rdi; a function returns to here */
	0xb8, SYS_getpid,
	0,    0,
	0, /* mov $getpid, %eax */
	0x0f, 0x05, /* syscall */
	0xb8, SYS_rt_sigprocmask,
	0,    0,
	0, /* mov $rt_sigprocmask, %eax */
	0xbf, 2,
	0,    0,
	0, /* mov $SIG_SETMASK, %edi */
	0x48, 0x89,
	0xde, /* mov %rbx, %rsi */
	0x31, 0xd2, /* xor %edx, %edx */
	0x41, 0xba,
	8,    0,
	0,    0, /* mov $8, %r10d */
	0x0f, 0x05, /* syscall */
	0x48, 0x8d,
	0x63, 0x08, /* lea 8(%rbx), %rsp */
	0x58, 0x5b,
	0x59, 0x5a,
	0x5e, 0x5f, /* pop %rax, %rbx, %rcx, %rdx, %rsi, %rdi */
	0x41, 0x58,
	0x41, 0x59,
	0x41, 0x5a,
	0x41, 0x5b, /* pop %r8, %r9, %r10, %r11 */
	0x9d, /* popf */
	0xc2, HOOK_RED_ZONE,
	0, /* ret $128 */
};
#define STUB_SYSCALL 8

const char *arch_injection_obstacle(void)
{
	return getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE ? NULL :
							"this processor or kernel lacks FSGSBASE";
}

bool arch_may_borrow(pid_t thread __attribute__((unused)))
{
	return true;
}

static const uint8_t call_arguments[] = { RDI, RSI, RDX, R10, R8, R9 };

uint64_t arch_call_argument(const struct thread_registers *registers, int index)
{
	return registers->words[call_arguments[index]];
}

long arch_interrupted_call(const struct thread_registers *stopped,
			   const struct thread_registers *asleep __attribute__((unused)))
{
	return (long)stopped->words[RAX] == -EINTR ? (long)stopped->words[ORIG_RAX] : -1;
}

void arch_restart_call(struct thread_registers *stopped,
		       const struct thread_registers *asleep __attribute__((unused)))
{
	stopped->words[RAX] = -ERESTARTNOHAND;
}

/* Does what the kernel would on the thread's way out, if no handler ran. */
static struct thread_registers with_call_restarted(struct thread_registers registers)
{
	long error = -(long)registers.words[RAX];

	if ((long)registers.words[ORIG_RAX] < 0 || error < ERESTARTSYS ||
	    (error > ERESTARTNOHAND && error != ERESTART_RESTARTBLOCK))
		return registers;
	registers.words[RAX] =
		error == ERESTART_RESTARTBLOCK ? SYS_restart_syscall : registers.words[ORIG_RAX];
	registers.words[RIP] -= SYSCALL_LENGTH;
	return registers;
}

bool arch_make_stub(struct stub *stub, struct thread_registers *registers, uint64_t signal_mask,
		    uint64_t asleep_ip __attribute__((unused)))
{
	static const uint8_t popped[] = { RAX, RBX, RCX, RDX, RSI,    RDI,
					  R8,  R9,  R10, R11, EFLAGS, RIP };
	struct thread_registers resumed = with_call_restarted(*registers);
	uint64_t top = registers->words[RSP] - HOOK_RED_ZONE;
	uint8_t *saved;

	memcpy(stub->code, stub_code, sizeof(stub_code));
	stub->stop_address = stub->address + STUB_SYSCALL + SYSCALL_LENGTH;
	stub->saved_address = top - (1 + sizeof(popped)) * sizeof(uint64_t);
	stub->frame_address = (stub->saved_address & -16ULL) - sizeof(uint64_t);
	stub->frame_size = top - stub->frame_address;
	stub->frame[0] = stub->address;
	saved = (uint8_t *)stub->frame + (stub->saved_address - stub->frame_address);
	saved = mempcpy(saved, &signal_mask, sizeof(signal_mask));
	for (size_t i = 0; i < sizeof(popped); i++)
		saved = mempcpy(saved, &resumed.words[popped[i]], sizeof(uint64_t));
	return true;
}

static void aim(struct thread_registers *registers, const struct stub *stub, uint64_t ip)
{
	registers->words[RIP] = ip;
	registers->words[RSP] = stub->frame_address;
	registers->words[RBX] = stub->saved_address;
	registers->words[ORIG_RAX] = -1;
	registers->words[EFLAGS] &= ~DIRECTION_FLAG;
}

void arch_aim_at_system_call(struct thread_registers *registers, const struct stub *stub,
			     long number, const uint64_t arguments[6])
{
	aim(registers, stub, stub->address + STUB_SYSCALL);
	registers->words[RAX] = number;
	for (size_t i = 0; i < sizeof(call_arguments); i++)
		registers->words[call_arguments[i]] = arguments[i];
}

void arch_aim_at_function(struct thread_registers *registers, const struct stub *stub,
			  uint64_t function, const uint64_t arguments[4])
{
	static const uint8_t places[] = { RDI, RSI, RDX, RCX };

	aim(registers, stub, function);
	for (size_t i = 0; i < sizeof(places); i++)
		registers->words[places[i]] = arguments[i];
}

long arch_borrowed_result(const struct thread_registers *registers, bool of_function)
{
	return (long)registers->words[of_function ? RDI : RAX];
}

/* Behind rip come the flags, the segments, four more words, and a pointer to the vectors. */
bool arch_find_signal_frame(const uint64_t *words, size_t count, uint64_t address, size_t *at)
{
	for (size_t i = *at > WORDS_BEFORE_IP ? *at : WORDS_BEFORE_IP; i + 7 < count; i++) {
		if ((uint16_t)words[i + 2] != USER_CODE_SEGMENT || words[i - WORDS_BEFORE_IP + 1] ||
		    words[i + 7] - (address + i * sizeof(*words)) > FARTHEST_FP_STATE)
			continue;
		*at = i;
		return true;
	}
	return false;
}

uint64_t arch_jump_target(const uint8_t *code, size_t length, uint64_t address)
{
	int32_t distance;

	if (length != LONG_JUMP || *code != 0xe9)
		return 0;
	memcpy(&distance, code + 1, sizeof(distance));
	return address + LONG_JUMP + distance;
}
