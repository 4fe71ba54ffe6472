/*
 * A format is a small program in C, and libtraceevent runs it on trust: it may divide by zero, read
 * anywhere or never end. So that is done in a child, whose death costs only some details.
 */
#include "user/import/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/text.h"
#include "user/import/ftrace_pages.h"

#define LONGEST_NAME 255
#define LONGEST_DETAILS 2048
#define DETAILS_A_BYTE 32 /* of the record, so that a small file cannot take much memory */
#define CHILD_MEMORY (256 << 20)
#define RECORDS_A_SECOND 20000

struct event_format {
	char *system, *name, *text;
};

static void free_format(void *value)
{
	struct event_format *format = value;

	free(format->system);
	free(format->name);
	free(format->text);
	free(format);
}

void tracepoints_learn(struct tracepoints *events, const char *system, const char *text)
{
	const char *name = file_text_field(text, "name:") ?: "";
	uint16_t type = ftrace_format_type(text);
	struct event_format *format;

	if (table_get(&events->formats, type))
		return;
	format = allocate(struct event_format);
	*format = (struct event_format){ text_copy(system),
					 text_format("%.*s:%.*s", LONGEST_NAME, system,
						     (int)MIN(strcspn(name, "\n"), LONGEST_NAME),
						     name),
					 text_copy(text) };
	table_put(&events->formats, type, format);
}

size_t tracepoints_add(struct tracepoints *events, struct scanner record)
{
	const struct event_format *format;

	bytes_put_number(&events->records, scan_left(&record));
	vec_append(&events->records, record.at, scan_left(&record));
	format = table_get(&events->formats, scan_fixed(&record, sizeof(uint16_t)));
	vec_push(&events->list, { format->name });
	return events->list.count - 1;
}

static void lower_limit(int resource, rlim_t value)
{
	setrlimit(resource, &(struct rlimit){ value, value });
}

static void confine_child(size_t records)
{
	char *sizes = file_text("/proc/self/statm");
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	prctl(PR_SET_DUMPABLE, 0);
	lower_limit(RLIMIT_CPU, 2 + records / RECORDS_A_SECOND);
	if (sizes)
		lower_limit(RLIMIT_AS, strtoull(sizes, NULL, 10) * getpagesize() + CHILD_MEMORY);
	free(sizes);
}

/* Writes each text at once and with its NUL, since the next may be the last. */
static void write_details(const struct tracepoints *events, int fd)
{
	struct scanner records = scanner_over(events->records.items, events->records.count);
	struct tep_handle *parser = tep_alloc();
	struct trace_seq details;

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(parser, sizeof(uint64_t));
	table_each(slot, &events->formats) {
		const struct event_format *format = slot->value;

		tep_parse_event(parser, format->text, strlen(format->text), format->system);
	}
	for (trace_seq_init(&details); scan_left(&records); trace_seq_reset(&details)) {
		struct scanner record = scan_part(&records, scan_number(&records));
		size_t size = scan_left(&record),
		       room = MIN(LONGEST_DETAILS, size * DETAILS_A_BYTE);

		tep_print_event(
			parser, &details,
			&(struct tep_record){ .data = (void *)record.at, .size = (int)size }, "%s",
			TEP_PRINT_INFO);
		trace_seq_terminate(&details);
		size = strnlen(details.buffer, room);
		details.buffer[size] = 0;
		file_write(fd, details.buffer, size + 1);
	}
}

static size_t read_details(struct tracepoints *events, FILE *pipe)
{
	size_t count = 0, room = 0;
	char *text = NULL;

	for (ssize_t size; count < events->list.count &&
			   (size = getdelim(&text, &room, 0, pipe)) > 0 && !text[size - 1];)
		events->list.items[count++].details = text_copy(text);
	free(text);
	return count;
}

bool tracepoints_describe(struct tracepoints *events)
{
	size_t count = 0;
	int ends[2];
	pid_t child;
	FILE *pipe;

	if (!events->list.count || pipe2(ends, O_CLOEXEC))
		return !events->list.count;
	child = fork();
	if (!child) {
		close(ends[0]);
		confine_child(events->list.count);
		write_details(events, ends[1]);
		_exit(0);
	}
	close(ends[1]);
	pipe = fdopen(ends[0], "r");
	if (pipe)
		count = read_details(events, pipe);
	pipe ? fclose(pipe) : close(ends[0]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return count == events->list.count;
}

void tracepoints_free(struct tracepoints *events)
{
	vec_each(instant, &events->list)
		free(instant->details);
	vec_free(&events->list);
	vec_free(&events->records);
	table_clear(&events->formats, free_format);
}
