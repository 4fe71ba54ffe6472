#include "user/record/sources/tracepoints/kernel_events.h"

#include <errno.h>
#include <inttypes.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#include "arch/unwinding.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/perf_rings.h"
#include "user/record/host/tracefs.h"
#include "user/record/sources/instant_events.h"
#include "user/record/tasks/tasks.h"

#define RING_SIZE (8 << 20)

/* Without PERIOD, a tracepoint that counts nanoseconds would give a sample for each. */
#define SAMPLE_TYPE                                                                        \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD | \
	 PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER)

struct tracepoint {
	char *name;
	struct tep_event *format;
	bool refused;
};

struct kernel_events {
	struct tasks *tasks;
	pattern_vec *patterns;
	int root;
	struct tep_handle *parser;
	struct table by_id;
	struct perf_rings rings;
	struct trace_seq details;
	struct value_builder builder;
	side_queue *queue;
	byte_vec last_fields;
	uint64_t last_stream;
};

int kernel_events_visit(int root, int (*visit)(void *context, const char *event), void *context)
{
	char *list = tracefs_read(root, "available_events"), *rest = list;
	int status = list ? 0 : fail_errno("cannot read the kernel's list of tracepoints");

	while (!status && rest && *rest)
		status = visit(context, strsep(&rest, "\n"));
	free(list);
	return status;
}

/* A print format that the library cannot follow still leaves it the fields. */
static int add_if_named(void *context, const char *name)
{
	struct kernel_events *source = context;
	struct tracepoint tracepoint = { 0 };
	const char *colon = strchr(name, ':');
	char *group, *text;

	if (!colon || !event_spec_names(source->patterns, name, ""))
		return 0;
	group = text_copy_part(name, colon - name);
	text = tracefs_read(source->root, "events/%s/%s/format", group, colon + 1);
	if (text)
		tep_parse_format(source->parser, &tracepoint.format, text, strlen(text), group);
	free(text);
	free(group);
	if (!tracepoint.format)
		return fail(EIO, "cannot read the format of the tracepoint %s; leave it out", name);
	tracepoint.name = text_copy(name);
	table_put(&source->by_id, tracepoint.format->id,
		  duplicate(&tracepoint, sizeof(tracepoint)));
	return 0;
}

static bool any_prints(const struct kernel_events *source, const char *conversion)
{
	table_each(slot, &source->by_id) {
		const struct tracepoint *tracepoint = slot->value;

		if (strcasestr(tracepoint->format->print_fmt.format ?: "", conversion))
			return true;
	}
	return false;
}

/* Fields may point to the kernel's functions and to its constant strings. */
static void learn_addresses(struct kernel_events *source)
{
	char *symbols = any_prints(source, "%ps") ? file_text("/proc/kallsyms") : NULL;
	char *strings = tracefs_read(source->root, "printk_formats");

	if (symbols && strstr(symbols, "\nffff")) /* or else their addresses are hidden */
		tep_parse_kallsyms(source->parser, symbols);
	if (strings)
		tep_parse_printk_formats(source->parser, strings);
	free(symbols);
	free(strings);
}

static void free_tracepoint(void *tracepoint)
{
	free(((struct tracepoint *)tracepoint)->name);
	free(tracepoint);
}

static void close_source(void *context)
{
	struct kernel_events *source = context;
	uint64_t lost = perf_rings_close(&source->rings);

	if (lost)
		tasks_warn(source->tasks, "%" PRIu64 " kernel events were lost; name fewer with -E",
			   lost);
	table_clear(&source->by_id, free_tracepoint);
	trace_seq_destroy(&source->details);
	value_builder_free(&source->builder);
	vec_free(&source->last_fields);
	tep_free(source->parser);
	close(source->root);
	free(source);
}

static int find_tracepoints(struct kernel_events *source)
{
	enum tep_endian order = tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN;
	int status;

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(source->parser, sizeof(long));
	tep_set_file_bigendian(source->parser, order);
	tep_set_local_bigendian(source->parser, order);
	status = kernel_events_visit(source->root, add_if_named, source);
	vec_each(pattern, source->patterns)
		if (!status && !pattern->matched)
			status = fail(
				ENOENT,
				"-E '%s@kernel' matches no tracepoint; see `uktrace --list-event`",
				pattern->text);
	if (!status)
		learn_addresses(source);
	return status;
}

static int open_source(struct tasks *tasks, struct bpf_session *bpf __attribute__((unused)),
		       void **result)
{
	pattern_vec *patterns = &tasks->binaries->selection->events.tracepoints;
	struct kernel_events *source;
	int root, status;

	if (!patterns->count)
		return 0;
	root = tracefs_open();
	if (root < 0)
		return root;
	source = allocate(struct kernel_events);
	*source = (struct kernel_events){
		tasks, patterns, root, tep_alloc(),
		.rings = { RING_SIZE, tasks->binaries->selection->target.executable,
			   tasks->binaries->selection->target.no_children }
	};
	trace_seq_init(&source->details);
	status = find_tracepoints(source);
	if (status)
		close_source(source);
	else
		*result = source;
	return status;
}

static int fail_to_follow(const struct tracepoint *tracepoint, int code)
{
	return fail(code, "cannot record the tracepoint %s: %s; %s", tracepoint->name,
		    strerror(code),
		    code == EACCES || code == EPERM ? "that needs CAP_PERFMON, so use sudo" :
		    code == EMFILE		    ? "name fewer with -E" :
						      "leave it out");
}

/* A tracepoint that the kernel refuses is left out, unless it refuses them all. */
static int follow(void *context, pid_t task, bool before_exec)
{
	struct kernel_events *source = context;
	struct perf_event_attr attributes = { PERF_TYPE_TRACEPOINT, .sample_period = 1,
					      .sample_type = SAMPLE_TYPE,
					      .sample_regs_user = arch_perf_register_mask };
	size_t left = source->by_id.count;

	table_each(slot, &source->by_id) {
		struct tracepoint *tracepoint = slot->value;
		int status;

		attributes.config = slot->key;
		status = perf_rings_add(&source->rings, attributes, task, before_exec);
		if (status == -ESRCH && !before_exec) /* the thread has just ended */
			return 0;
		if (status && (!--left || status == -EMFILE || status == -EACCES))
			return fail_to_follow(tracepoint, -status);
		if (status && !tracepoint->refused)
			tasks_warn(source->tasks, "the tracepoint %s is left out: %s",
				   tracepoint->name, strerror(-status));
		tracepoint->refused |= status != 0;
	}
	return 0;
}

/* A wake-up goes to the perf event of the waker, and at once to that of the task that it wakes. */
static bool is_duplicate_wakeup(struct kernel_events *source, uint64_t stream,
				struct scanner fields)
{
	byte_vec *last = &source->last_fields;
	bool repeats = stream != source->last_stream && last->count == scan_left(&fields) &&
		       !memcmp(last->items, fields.at, last->count);

	last->count = 0;
	if (repeats)
		return true;
	source->last_stream = stream;
	vec_append(last, fields.at, scan_left(&fields));
	return false;
}

static void describe(struct kernel_events *source, const struct tracepoint *tracepoint,
		     struct scanner fields)
{
	struct tep_record record = { .data = (void *)fields.at, .size = (int)scan_left(&fields) };
	struct trace_seq *text = &source->details;

	trace_seq_reset(text);
	if (tracepoint->format->flags & TEP_EVENT_FL_FAILED)
		tep_print_fields(text, record.data, record.size, tracepoint->format);
	else
		tep_print_event(source->parser, text, &record, "%s", TEP_PRINT_INFO);
	while (text->len && strchr(" \n", text->buffer[text->len - 1]))
		text->len--;
}

static void take_sample(struct kernel_events *source, uint32_t task, uint64_t time,
			struct scanner body)
{
	uint64_t stream = scan_fixed(&body, 8),
		 period __attribute__((unused)) = scan_fixed(&body, 8);
	struct scanner fields = scan_part(&body, scan_fixed(&body, 4)), head = fields;
	const struct tracepoint *tracepoint = table_get(&source->by_id, scan_fixed(&head, 2));
	const struct trace_seq *text = &source->details;
	struct side_event side;
	size_t blank;

	if (!tracepoint || (text_starts_with(tracepoint->name, "sched:") &&
			    is_duplicate_wakeup(source, stream, fields)))
		return;
	describe(source, tracepoint, fields);
	blank = text->len && text->buffer[0] == ' ';
	side = instant_event(&source->builder, task, time, tracepoint->name, text->buffer + blank,
			     text->len - blank);
	if (scan_fixed(&body, 8) == PERF_SAMPLE_REGS_ABI_64) {
		struct registers registers = arch_registers_from_perf(body.at);

		side.ip = registers.values[UNWIND_IP];
		side.sp = registers.values[UNWIND_STACK_POINTER];
	}
	vec_push(source->queue, side);
}

static void take(void *context, const struct perf_event_header *header, struct scanner body)
{
	struct kernel_events *source = context;
	bool is_loss = header->type == PERF_RECORD_LOST;
	struct scanner loss = scan_part(&body, is_loss ? 16 : 0);
	uint32_t task = scan_fixed(&body, 8) >> 32; /* behind its process */
	uint64_t time = scan_fixed(&body, 8);

	scan_fixed(&loss, 8);
	if (is_loss)
		vec_push(source->queue,
			 instant_of_loss(&source->builder, task, time, scan_fixed(&loss, 8)));
	else if (header->type == PERF_RECORD_SAMPLE)
		take_sample(source, task, time, body);
}

static void read_source(void *context, side_queue *queue)
{
	struct kernel_events *source = context;

	source->queue = queue;
	perf_rings_read(&source->rings, take, source);
}

const struct source_type kernel_event_source = { open_source, follow, .read = read_source,
						 .close = close_source };
