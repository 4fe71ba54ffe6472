#include "mcount-compat/environment.h"

#include <elf.h>
#include <linux/fcntl.h>
#include <linux/shm.h>

#define R_OK 4
#define ADDED 4

static int session_id;

static size_t length_of(const char *text)
{
	size_t length = 0;

	while (((const volatile char *)text)[length])
		length++;
	return length;
}

static const char *value_of(const char *variable, const char *name)
{
	while (*name && *name == *variable)
		name++, variable++;
	return *name ? NULL : variable;
}

static char *append(char *at, const char *text)
{
	machine_copy(at, text, length_of(text) + 1);
	return at + length_of(text);
}

/* Also passes over the comma that may follow. */
static uint64_t scan_number(const char **text)
{
	uint64_t number = 0;

	for (; **text >= '0' && **text <= '9'; ++*text)
		number = number * 10 + (**text - '0');
	*text += **text == ',';
	return number;
}

static char *append_number(char *at, uint64_t number)
{
	uint64_t power = 1;

	while (number / power >= 10)
		power *= 10;
	for (; power; power /= 10)
		*at++ = (char)('0' + number / power % 10);
	*at = 0;
	return at;
}

/* The id, and the margins if there are any. Returns where the text ends. */
static char *append_session(char *at)
{
	struct margins margins = limits_margins();

	at = append_number(append(at, SESSION_VARIABLE), session_id);
	if (!margins.soft && !margins.hard)
		return at;
	at = append_number(append(at, ","), margins.soft);
	return append_number(append(at, ","), margins.hard);
}

static size_t count_of(char **environment)
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	return count;
}

int environment_clean(char **environment, struct margins *margins)
{
	size_t count = count_of(environment), own = count - ADDED;
	const char *digits =
		count >= ADDED ? value_of(environment[count - 3], SESSION_VARIABLE) : NULL;
	const char *order = digits ? value_of(environment[count - 2], ORDER_VARIABLE) : NULL;
	volatile uint64_t *words = (uint64_t *)environment;

	if (!order)
		return -1;
	session_id = (int)scan_number(&digits);
	margins->soft = scan_number(&digits);
	margins->hard = scan_number(&digits);
	for (size_t i = 0; *order == '1' && i < own; i++)
		words[i] = words[i + 1];
	/* Whoever looks behind the environment must still find the auxiliary vector. */
	words[own] = 0;
	for (size_t i = 1; i <= ADDED; i++)
		words[own + i] = i % 2 ? AT_IGNORE : 0;
	return session_id;
}

void environment_set_session(int segment)
{
	session_id = segment;
}

/*
 * After a change of user, root or namespace, the loader would complain to the program's stderr. For
 * ldd it would list the runtime.
 */
bool environment_can_follow(char **environment)
{
	struct shmid64_ds status = { 0 };

	for (size_t i = count_of(environment); i--;)
		if (value_of(environment[i], "LD_TRACE_LOADED_OBJECTS="))
			return false;
	return (!*pool->runtime_path || !SYSTEM(faccessat, AT_FDCWD, pool->runtime_path, R_OK)) &&
	       !SYSTEM(shmctl, session_id, IPC_STAT, &status) &&
	       status.shm_cpid; /* 0 in a PID namespace from which the recorder cannot be seen */
}

/* It is kept for the thread's next exec, since a vfork's child leaves it in its parent. */
static char **room_for(size_t size)
{
	long room;

	if (size <= thread.environment_size)
		return thread.environment;
	room = map_anonymous(size);
	if (room < 0)
		return NULL;
	if (thread.environment)
		SYSTEM(munmap, thread.environment, thread.environment_size);
	thread.environment_size = size;
	return thread.environment = (char **)room;
}

char **environment_for_exec(char **environment)
{
	const char *sanitizer = NULL, *preloaded = "";
	size_t count = count_of(environment);
	char **copy, *text;

	for (size_t i = 0; i < count; i++) {
		sanitizer = sanitizer ?: value_of(environment[i], SANITIZER_VARIABLE);
		preloaded = value_of(environment[i], PRELOAD_VARIABLE) ?: preloaded;
	}
	copy = room_for((count + ADDED + 1) * sizeof(*copy) + length_of(sanitizer ?: "") +
			length_of(preloaded) + 2 * PAGE);
	if (!copy)
		return environment;
	machine_copy(&copy[!!sanitizer], environment, count * sizeof(*copy));
	copy[sanitizer ? 0 : count] = text = (char *)&copy[count + ADDED + 1];
	text = append(append(text, SANITIZER_VARIABLE SANITIZER_OPTION), sanitizer ?: "") + 1;
	copy[count + 1] = text;
	text = append_session(text) + 1;
	copy[count + 2] = sanitizer ? ORDER_VARIABLE "1" : ORDER_VARIABLE "0";
	copy[count + 3] = text;
	append(append(append(append(text, PRELOAD_VARIABLE), preloaded), ":"), pool->runtime_path);
	copy[count + ADDED] = NULL;
	return copy;
}
