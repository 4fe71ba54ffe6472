/*
 * An input is the files of a uftrace.data, each behind a line of MARK and its name. Its last two
 * bytes choose how it is shown.
 */
#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "user/base/text.h"
#include "user/transport/protocol.h"

#define MARK "\n\xf5--"

/* The child that runs libtraceevent is there to die of bad formats. */
static void excuse_child(void)
{
	__sanitizer_set_death_callback(NULL);
	__sanitizer_set_report_fd((void *)STDERR_FILENO);
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, excuse_child);
}

static void unpack(const uint8_t *at, const uint8_t *end)
{
	for (const uint8_t *next, *line_end; (line_end = memchr(at, '\n', end - at)); at = next) {
		char *name = text_copy_part((const char *)at, line_end - at);
		const uint8_t *file = line_end + 1, *file_end;

		file_end = memmem(file, end - file, MARK, strlen(MARK)) ?: end;
		next = file_end == end ? end : file_end + strlen(MARK);
		if (protocol_name_is_plain(name))
			fuzz_write(name, file, file_end - file);
		free(name);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size <= strlen(MARK))
		return 0;
	unpack(data + strlen(MARK), data + size);
	fuzz_show(".", data, size);
	fuzz_empty_folder();
	return 0;
}
