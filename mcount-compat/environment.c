/*
 * The runtime comes in through three variables, which the program never sees. ASAN_OPTIONS lets
 * the runtime precede that sanitizer's; it is first, as the first of a name counts there. The
 * loader takes the last LD_PRELOAD. The program's own variables stay between them, untouched.
 */
#include <linux/mman.h>

#include "mcount-compat/runtime.h"

#define IPC_STAT 2
#define R_OK 4

static int session_id;
static char session_variable[sizeof(SESSION_VARIABLE) + 16];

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

static size_t count_of(char **environment)
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	return count;
}

int environment_clean(char **environment)
{
	size_t count = count_of(environment);
	const char *digits = count >= 3 ? value_of(environment[1], SESSION_VARIABLE) : NULL;

	if (!digits || length_of(digits) > 10)
		return -1;
	append(session_variable, environment[1]);
	for (; *digits; digits++)
		session_id = session_id * 10 + (*digits - '0');
	for (size_t i = 0; i < count; i++)
		((char *volatile *)environment)[i] = i + 3 < count ? environment[i + 2] : NULL;
	return session_id;
}

/* After a change of user, root or namespace, the loader would complain to the program's stderr. */
bool environment_can_follow(void)
{
	uint64_t status[16];

	return !SYSTEM(access, session->runtime_path, R_OK) &&
	       !SYSTEM(shmctl, session_id, IPC_STAT, status);
}

/* It is kept for the thread's next exec, since a vfork's child leaves it in its parent. */
static char **room_for(size_t size)
{
	long room;

	if (size <= thread.environment_size)
		return thread.environment;
	room = SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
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
	copy = room_for((count + 4) * sizeof(*copy) + length_of(sanitizer ?: "") +
			length_of(preloaded) + 2 * PAGE);
	if (!copy)
		return environment;
	copy[0] = text = (char *)&copy[count + 4];
	text = append(append(text, SANITIZER_VARIABLE SANITIZER_OPTION), sanitizer ?: "") + 1;
	copy[1] = session_variable;
	machine_copy(&copy[2], environment, count * sizeof(*copy));
	copy[count + 2] = text;
	append(append(append(append(text, PRELOAD_VARIABLE), preloaded), ":"),
	       session->runtime_path);
	copy[count + 3] = NULL;
	return copy;
}
