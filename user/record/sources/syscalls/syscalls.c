#include "user/record/sources/syscalls/syscalls.h"

#include <asm/unistd.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>

#include "arch/traits.h"
#include "user/base/text.h"

#define NUMBER_LIMIT 512
#define LARGEST_ERROR 4095
#define FIRST_RESTART 512
#define FIRST_REALTIME_SIGNAL 32

/* The build lists every __NR_ macro of the target's headers. */
static const char *const known_names[NUMBER_LIMIT] = {
#define SYSCALL(name) [__NR_##name] = #name,
#include <syscall_list.h>
};

/* Calls that the headers may be too old for. From 424 on, all architectures number alike. */
static const char *const newer_names[NUMBER_LIMIT] = {
	[451] = "cachestat",	     [452] = "fchmodat2",
	[453] = "map_shadow_stack",  [454] = "futex_wake",
	[455] = "futex_wait",	     [456] = "futex_requeue",
	[457] = "statmount",	     [458] = "listmount",
	[459] = "lsm_get_self_attr", [460] = "lsm_set_self_attr",
	[461] = "lsm_list_modules",  [462] = "mseal",
	[463] = "setxattrat",	     [464] = "getxattrat",
	[465] = "listxattrat",	     [466] = "removexattrat",
	[467] = "open_tree_attr",    [468] = "file_getattr",
	[469] = "file_setattr",	     OWN_NEWER_CALLS
};

const char *syscall_name(uint32_t number)
{
	return number < NUMBER_LIMIT ? known_names[number] ?: newer_names[number] : NULL;
}

static const struct syscall_signature *signature_of(uint32_t number)
{
	static const struct syscall_signature *found[NUMBER_LIMIT + 1];
	size_t slot = number < NUMBER_LIMIT ? number : NUMBER_LIMIT;
	const struct syscall_signature *signature = __atomic_load_n(&found[slot], __ATOMIC_RELAXED);

	if (!signature) {
		signature = syscall_signature_of(syscall_name(number));
		__atomic_store_n(&found[slot], signature, __ATOMIC_RELAXED);
	}
	return signature;
}

uint8_t syscall_string_arguments(uint32_t number)
{
	const struct syscall_signature *signature = signature_of(number);
	uint8_t bits = 0;

	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
		if (signature->arguments[i] == ARG_STRING)
			bits |= 1U << i;
	return bits;
}

bool syscall_takes_descriptor(uint32_t number)
{
	return signature_of(number)->arguments[0] == ARG_FD;
}

bool syscall_takes_futex(uint32_t number)
{
	return text_is_any(syscall_name(number) ?: "", "futex", "futex_wait");
}

/* As a number. The kernel ignores the upper half of a register that holds an int. */
static struct value plain_value(unsigned kind, uint64_t number)
{
	switch (kind) {
	case ARG_NONE:
	case ARG_LONG:
		return (struct value){ VALUE_SIGNED, 8, .number = number };
	case ARG_WORD:
		return (struct value){ VALUE_HEXADECIMAL, 8, .number = number };
	case ARG_POINTER:
	case ARG_STRING:
		return (struct value){ VALUE_POINTER, 8, .number = number };
	case ARG_MODE:
		return (struct value){ VALUE_OCTAL, 2, .number = (uint16_t)number };
	case ARG_BITS:
	case ARG_CLONE:
	case NAMED(IOCTL):
		return (struct value){ VALUE_HEXADECIMAL, 4, .number = (uint32_t)number };
	default:
		return (struct value){ VALUE_SIGNED, 4, .number = (uint32_t)number };
	}
}

static void set_text(struct value *value, enum value_format format, const void *text, size_t length)
{
	value->format = format;
	value->text = text;
	value->length = length;
}

static void spell_signal(int number, byte_vec *text)
{
	const char *separator = text->count ? "|" : "";
	char name[24] = "";

	if (number >= FIRST_REALTIME_SIGNAL && number < NSIG)
		snprintf(name, sizeof(name), "%sSIGRT_%d", separator,
			 number - FIRST_REALTIME_SIGNAL);
	else if (number > 0 && sigabbrev_np(number))
		snprintf(name, sizeof(name), "%sSIG%s", separator, sigabbrev_np(number));
	vec_append(text, name, strlen(name));
}

/* Writes into the empty `text`, unless no part of the number has a name. */
static void spell(unsigned kind, uint32_t number, byte_vec *text)
{
	if (kind >= ARG_NAMED) {
		constants_spell(kind - ARG_NAMED, number, text);
	} else if (kind == ARG_SIGNAL) {
		spell_signal((int)number, text);
	} else if (kind == ARG_CLONE && (number & CSIGNAL) < NSIG) {
		constants_spell(CONSTANTS_CLONE_FLAGS, number & ~CSIGNAL, text);
		if (text->count || !(number & ~CSIGNAL))
			spell_signal((int)(number & CSIGNAL), text);
	}
}

static void add_value(struct value_builder *builder, unsigned kind, uint8_t index, uint64_t number,
		      const char *string)
{
	struct value value = plain_value(kind, number);
	byte_vec spelling = { 0 };

	value.index = index;
	spell(kind, number, &spelling);
	if (spelling.count)
		set_text(&value, VALUE_ENUMERATOR, spelling.items, spelling.count);
	else if (value.format == VALUE_POINTER && !number)
		set_text(&value, VALUE_ENUMERATOR, "NULL", strlen("NULL"));
	else if (string)
		set_text(&value, VALUE_STRING, string, strlen(string));
	value_builder_add(builder, &value);
	vec_free(&spelling);
}

const uint8_t *syscall_put_arguments(struct value_builder *builder, uint32_t number,
				     const uint64_t arguments[SYSCALL_ARGUMENTS],
				     const char *const strings[2])
{
	const struct syscall_signature *signature = signature_of(number);
	uint8_t kinds[SYSCALL_ARGUMENTS];
	size_t string = 0;

	memcpy(kinds, signature->arguments, sizeof(kinds));
	if (signature->refine)
		signature->refine(arguments, kinds);
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS && kinds[i]; i++)
		add_value(builder, kinds[i], i + 1, arguments[i],
			  kinds[i] == ARG_STRING ? strings[string++] : NULL);
	return value_builder_finish(builder);
}

/* The program never sees the kernel's codes for a call that a signal cut short. */
static int spell_error(int error, char *text, size_t size)
{
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						NULL, "ERESTART_RESTARTBLOCK" };
	size_t restart = error - FIRST_RESTART;

	if (restart < ARRAY_SIZE(restarts) && restarts[restart])
		return snprintf(text, size, "? %s", restarts[restart]);
	if (strerrorname_np(error))
		return snprintf(text, size, "-1 %s", strerrorname_np(error));
	return snprintf(text, size, "-1 (errno %d)", error);
}

const uint8_t *syscall_put_result(struct value_builder *builder, uint32_t number, int64_t result)
{
	struct value error = plain_value(ARG_LONG, result);
	char text[48];

	if (result >= 0 || result < -LARGEST_ERROR) {
		add_value(builder, signature_of(number)->result, 0, result, NULL);
	} else {
		set_text(&error, VALUE_ENUMERATOR, text,
			 spell_error((int)-result, text, sizeof(text)));
		value_builder_add(builder, &error);
	}
	return value_builder_finish(builder);
}
