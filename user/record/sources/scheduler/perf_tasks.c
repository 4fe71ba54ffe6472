#include "user/record/sources/scheduler/perf_tasks.h"

#include "user/base/text.h"
#include "user/record/host/exit_statuses.h"
#include "user/record/host/proc.h"

/* With its header page, what a user may lock for each CPU by default. */
#define RING_SIZE (512 << 10)

bool perf_tasks_follow(struct perf_tasks *perf, pid_t task, bool before_exec)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.context_switch = perf->with_switches,
		.mmap = perf->with_mappings,
	};

	perf->rings.size = perf->rings.size ?: RING_SIZE;
	return !perf_rings_add(&perf->rings, attributes, task, before_exec);
}

void perf_tasks_close(struct perf_tasks *perf)
{
	perf_rings_close(&perf->rings);
	side_queue_free(&perf->queue);
	table_clear(&perf->losses_seen, NULL);
}

static void translate(void *context, const struct perf_event_header *header, struct scanner body)
{
	struct perf_tasks *perf = context;
	struct side_event side = { .number = ENDING_UNKNOWN };
	struct perf_sample_id trailer;

	if (scan_left(&body) < sizeof(trailer))
		return;
	memcpy(&trailer, body.end - sizeof(trailer), sizeof(trailer));
	side.event.time = trailer.time;
	side.task = trailer.task;
	switch (header->type) {
	case PERF_RECORD_SWITCH:
		side.event.kind = header->misc & PERF_RECORD_MISC_SWITCH_OUT ? EVENT_SWITCH_OUT :
									       EVENT_SWITCH_IN;
		side.event.manner = !!(header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		break;
	case PERF_RECORD_LOST:
		scan_fixed(&body, 8); /* the event's id */
		side.event.kind = EVENT_LOST;
		side.event.value = scan_fixed(&body, 8);
		break;
	case PERF_RECORD_COMM:
		side.process = scan_fixed(&body, 4);
		side.task = scan_fixed(&body, 4);
		side.event.kind = EVENT_TASK_NAME;
		side.event.hidden = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		side.kind = side.event.hidden ? SIDE_EXEC : SIDE_EVENT;
		side.event.value = catalog_add_text(perf->catalog, scan_text(&body));
		break;
	case PERF_RECORD_MMAP:
		side.kind = SIDE_MAPPING;
		scan_fixed(&body, 8); /* the process and the task */
		side.ip = scan_fixed(&body, 8);
		scan_part(&body, 16); /* the size and the offset */
		side.path = proc_trim_path(text_copy(scan_text(&body)));
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		side.kind = header->type == PERF_RECORD_FORK ? SIDE_FORK : SIDE_EXIT;
		side.process = scan_fixed(&body, 4);
		scan_fixed(&body, 4); /* the parent's process */
		side.task = scan_fixed(&body, 4);
		side.parent = scan_fixed(&body, 4);
		side.is_thread = side.task != side.process;
		break;
	default:
		return;
	}
	vec_push(&perf->queue, side);
}

void perf_tasks_read(struct perf_tasks *perf)
{
	perf_rings_read(&perf->rings, translate, perf);
}

/* It is not known whose switches were lost, so each task gets a share at its next switch. */
bool perf_tasks_take(struct perf_tasks *perf, uint64_t until, struct side_event *side)
{
	const struct side_event *next;
	uintptr_t seen;

	while ((next = merge_peek(&perf->queue)) && next->event.time <= until &&
	       next->event.kind == EVENT_LOST) {
		perf->losses++;
		perf->last_loss = next->event.value;
		perf->queue.cursor.next++;
	}
	if (!next || next->event.time > until ||
	    (!event_is_switch(&next->event) && next->kind != SIDE_EXIT))
		return merge_take(&perf->queue, until, side);
	seen = (uintptr_t)table_get(&perf->losses_seen, next->task);
	table_put(&perf->losses_seen, next->task, (void *)(uintptr_t)(perf->losses + 1));
	if (seen && seen <= perf->losses) {
		*side = (struct side_event){ { next->event.time, .kind = EVENT_LOST,
					       .value = perf->last_loss / perf->losses_seen.count ?:
								1 },
					     .task = next->task };
		return true;
	}
	if (next->kind == SIDE_EXIT)
		table_remove(&perf->losses_seen, next->task);
	return merge_take(&perf->queue, until, side);
}
