#include "user/record/switches.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* With its header page, what a user may lock for each CPU by default. */
#define PAGE 4096
#define DATA_BYTES (128 * PAGE)

/* What `sample_id_all` puts at the end of every record. */
struct trailer {
	uint32_t process, task;
	uint64_t time;
};

union perf_record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint32_t process, task;
		char text[16];
	} name;
	struct {
		struct perf_event_header header;
		uint32_t process, parent_process, task, parent;
	} life;
	struct {
		struct perf_event_header header;
		uint64_t id, count;
	} lost;
	char bytes[128];
};

bool switches_open(struct switches *switches, pid_t process, bool with_switches)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.context_switch = with_switches,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		int fd = (int)syscall(SYS_perf_event_open, &attributes, process, cpu, -1,
				      PERF_FLAG_FD_CLOEXEC);
		void *buffer;

		if (fd < 0 && errno == ENODEV) /* the CPU is offline */
			continue;
		buffer = mmap(NULL, PAGE + DATA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (fd >= 0)
			vec_push(&switches->fds, fd);
		if (buffer == MAP_FAILED) {
			switches_close(switches);
			return false;
		}
		vec_push(&switches->buffers, buffer);
	}
	return true;
}

void switches_close(struct switches *switches)
{
	vec_each(buffer, &switches->buffers)
		munmap(*buffer, PAGE + DATA_BYTES);
	vec_each(fd, &switches->fds)
		close(*fd);
	vec_free(&switches->buffers);
	vec_free(&switches->fds);
}

static void translate(struct switches *switches, const union perf_record *record,
		      struct catalog *catalog, notice_vec *notices)
{
	struct task_notice notice = { 0 };
	struct trailer trailer;
	char name[sizeof(record->name.text) + 1] = "";

	memcpy(&trailer, record->bytes + record->header.size - sizeof(trailer), sizeof(trailer));
	notice.event.time = trailer.time;
	notice.task = trailer.task;
	switch (record->header.type) {
	case PERF_RECORD_SWITCH:
		notice.event.kind = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT ?
					    EVENT_SWITCH_OUT :
					    EVENT_SWITCH_IN;
		notice.event.manner = !!(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		break;
	case PERF_RECORD_COMM:
		strncpy(name, record->name.text, sizeof(name) - 1);
		notice.event.kind = EVENT_TASK_NAME;
		notice.event.hidden = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
		notice.event.value = catalog_add_text(catalog, name);
		notice.task = record->name.task;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		notice.kind = record->header.type == PERF_RECORD_FORK ? NOTICE_BIRTH : NOTICE_EXIT;
		notice.task = record->life.task;
		notice.parent = record->life.parent;
		notice.is_thread = record->life.task != record->life.process;
		break;
	case PERF_RECORD_LOST:
		switches->lost += record->lost.count;
		return;
	default:
		return;
	}
	vec_push(notices, notice);
}

static void read_buffer(struct switches *switches, struct perf_event_mmap_page *page,
			struct catalog *catalog, notice_vec *notices)
{
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	const char *data = (const char *)page + PAGE;

	while (tail < head) {
		size_t size = ((const struct perf_event_header *)(data + tail % DATA_BYTES))->size;
		union perf_record record;

		if (size >= sizeof(record.header) + sizeof(struct trailer) &&
		    size <= sizeof(record)) {
			for (size_t i = 0; i < size; i += sizeof(uint64_t))
				memcpy(record.bytes + i, data + (tail + i) % DATA_BYTES,
				       sizeof(uint64_t));
			translate(switches, &record, catalog, notices);
		}
		tail += size ?: head - tail;
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

void switches_read(struct switches *switches, struct catalog *catalog, notice_vec *notices)
{
	vec_each(buffer, &switches->buffers)
		read_buffer(switches, *buffer, catalog, notices);
	notices_sort(notices);
}
