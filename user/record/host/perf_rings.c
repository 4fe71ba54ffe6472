#include "user/record/host/perf_rings.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "user/record/host/async_close.h"
#include "user/record/host/launch.h"
#include "user/record/host/seccomp.h"

#define SMALLEST_RING (128 << 10)
#define MOST_MEMORY (128 << 20)

static size_t mapped_size(const struct perf_rings *rings)
{
	return getpagesize() + rings->size;
}

static void unmap_all(struct perf_rings *rings)
{
	vec_each(ring, &rings->rings) {
		if (ring->page)
			munmap(ring->page, mapped_size(rings));
		ring->page = NULL;
	}
}

static int map_all(struct perf_rings *rings)
{
	vec_each(ring, &rings->rings) {
		void *page = mmap(NULL, mapped_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED,
				  ring->fd, 0);

		if (page == MAP_FAILED) {
			unmap_all(rings);
			return -ENOMEM;
		}
		ring->page = page;
	}
	return 0;
}

static int map_largest(struct perf_rings *rings)
{
	for (; rings->size > SMALLEST_RING; rings->size /= 2)
		if (rings->size * rings->rings.count <= MOST_MEMORY && !map_all(rings))
			return 0;
	return map_all(rings);
}

static int open_event(struct perf_event_attr *attributes, pid_t task, int cpu)
{
	int fd = seccomp_perf_event_open(attributes, task, cpu);

	if (fd != -EINVAL || !attributes->read_format)
		return fd;
	attributes->read_format = 0; /* before Linux 6.0 */
	return seccomp_perf_event_open(attributes, task, cpu);
}

static int add_first(struct perf_rings *rings, struct perf_event_attr *attributes, pid_t task)
{
	int status = 0;

	for (int cpu = 0; !status && cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		int fd = open_event(attributes, task, cpu);

		if (fd >= 0) {
			vec_push(&rings->fds, fd);
			vec_push(&rings->rings, { cpu, fd });
		} else if (fd != -ENODEV) { /* the CPU is offline */
			status = fd;
		}
	}
	status = status ?: map_largest(rings);
	if (status)
		perf_rings_close(rings);
	return status;
}

static void close_event(struct perf_rings *rings, int fd)
{
	uint64_t counts[2];

	if (read(fd, counts, sizeof(counts)) == sizeof(counts))
		rings->counted += counts[1];
	async_close(fd, 1);
}

/* An event hangs up once its task and all that inherited it have ended. */
static void close_finished(struct perf_rings *rings)
{
	size_t kept = rings->rings.count;

	for (size_t i = kept; i < rings->fds.count; i++) {
		struct pollfd event = { rings->fds.items[i] };

		if (poll(&event, 1, 0) > 0 && event.revents & POLLHUP)
			close_event(rings, event.fd);
		else
			rings->fds.items[kept++] = event.fd;
	}
	rings->fds_in_use = rings->fds.count = kept;
}

static int add_further(struct perf_rings *rings, struct perf_event_attr *attributes, pid_t task)
{
	if (rings->fds.count > 2 * rings->fds_in_use)
		close_finished(rings);
	vec_each(ring, &rings->rings) {
		int fd = open_event(attributes, task, ring->cpu);

		if (fd < 0)
			return fd;
		vec_push(&rings->fds, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
			return -errno;
	}
	return 0;
}

int perf_rings_add(struct perf_rings *rings, struct perf_event_attr attributes, pid_t task,
		   bool before_exec)
{
	if (task <= 0) /* which would mean the recorder, or every process */
		return -ESRCH;
	attributes.size = sizeof(attributes);
	attributes.read_format = PERF_FORMAT_LOST;
	attributes.disabled = attributes.enable_on_exec = before_exec;
	attributes.inherit = attributes.use_clockid = attributes.sample_id_all = 1;
	attributes.inherit_thread = rings->no_children;
	attributes.remove_on_exec = rings->ends_at_exec;
	attributes.clockid = CLOCK_MONOTONIC;
	launch_raise_file_limit(); /* an event takes a descriptor for each CPU */
	return (rings->rings.count ? add_further : add_first)(rings, &attributes, task);
}

static const void *whole_record(struct perf_rings *rings, const uint8_t *data, size_t at,
				size_t size)
{
	if (at + size <= rings->size)
		return data + at;
	rings->joined.count = 0;
	vec_append(&rings->joined, data + at, rings->size - at);
	vec_append(&rings->joined, data, at + size - rings->size);
	return rings->joined.items;
}

static void read_ring(struct perf_rings *rings, struct perf_event_mmap_page *page,
		      perf_handler *handler, void *context)
{
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	const uint8_t *data = (const uint8_t *)page + page->data_offset;

	while (tail < head) {
		size_t at = tail & (rings->size - 1);
		const struct perf_event_header *header = (const void *)(data + at);

		if (header->size < sizeof(*header))
			break;
		header = whole_record(rings, data, at, header->size);
		if (header->type == PERF_RECORD_LOST) /* an id, and then the count */
			rings->lost += ((const uint64_t *)(header + 1))[1];
		handler(context, header, scanner_over(header + 1, header->size - sizeof(*header)));
		tail += header->size;
	}
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

void perf_rings_read(struct perf_rings *rings, perf_handler *handler, void *context)
{
	vec_each(ring, &rings->rings)
		read_ring(rings, ring->page, handler, context);
}

/* A ring reports a loss only before its next record, but an event also counts the last ones. */
uint64_t perf_rings_close(struct perf_rings *rings)
{
	uint64_t lost;

	unmap_all(rings);
	vec_each(fd, &rings->fds)
		close_event(rings, *fd);
	lost = rings->counted > rings->lost ? rings->counted : rings->lost;
	async_close_wait();
	vec_free(&rings->rings);
	vec_free(&rings->fds);
	vec_free(&rings->joined);
	rings->lost = rings->counted = rings->fds_in_use = 0;
	return lost;
}
