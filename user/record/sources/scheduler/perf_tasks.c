#include "user/record/sources/scheduler/perf_tasks.h"

/* With its header page, what a user may lock for each CPU by default. */
#define RING_SIZE (512 << 10)

/* What `sample_id_all` puts at the end of every record. */
struct trailer {
	uint32_t process, task;
	uint64_t time;
};

struct reading {
	struct catalog *catalog;
	notice_vec *notices;
};

bool switches_follow(struct switches *switches, pid_t task, bool before_exec, bool with_switches)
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
		.context_switch = with_switches,
	};

	switches->rings.size = switches->rings.size ?: RING_SIZE;
	return !perf_rings_add(&switches->rings, attributes, task, before_exec);
}

void switches_close(struct switches *switches)
{
	perf_rings_close(&switches->rings);
	table_clear(&switches->losses_seen, NULL);
}

static void translate(void *context, const struct perf_event_header *header, struct scanner body)
{
	struct reading *reading = context;
	struct task_notice notice = { 0 };
	struct trailer trailer;

	if (scan_left(&body) < sizeof(trailer))
		return;
	memcpy(&trailer, body.end - sizeof(trailer), sizeof(trailer));
	notice.event.time = trailer.time;
	notice.task = trailer.task;
	switch (header->type) {
	case PERF_RECORD_SWITCH:
		notice.event.kind = header->misc & PERF_RECORD_MISC_SWITCH_OUT ? EVENT_SWITCH_OUT :
										 EVENT_SWITCH_IN;
		notice.event.manner = !!(header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		break;
	case PERF_RECORD_LOST:
		scan_fixed(&body, 8); /* the event's id */
		notice.event.kind = EVENT_LOST;
		notice.event.value = scan_fixed(&body, 8);
		break;
	case PERF_RECORD_COMM:
		notice.process = scan_fixed(&body, 4);
		notice.task = scan_fixed(&body, 4);
		notice.event.kind = EVENT_TASK_NAME;
		notice.event.hidden = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		notice.event.value = catalog_add_text(reading->catalog, scan_text(&body));
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		notice.kind = header->type == PERF_RECORD_FORK ? NOTICE_BIRTH : NOTICE_EXIT;
		notice.process = scan_fixed(&body, 4);
		scan_fixed(&body, 4); /* the parent's process */
		notice.task = scan_fixed(&body, 4);
		notice.parent = scan_fixed(&body, 4);
		notice.is_thread = notice.task != notice.process;
		break;
	default:
		return;
	}
	vec_push(reading->notices, notice);
}

/* It is not known whose switches were lost, so each task gets a share, before its next one. */
static void share_losses(struct switches *switches, const struct task_notice *notice,
			 notice_vec *notices)
{
	uintptr_t seen = (uintptr_t)table_get(&switches->losses_seen, notice->task);

	if (seen && seen <= switches->losses)
		vec_push(notices,
			 { { notice->event.time, .kind = EVENT_LOST,
			     .value = switches->last_loss / switches->losses_seen.count ?: 1 },
			   .task = notice->task });
	if (notice->kind == NOTICE_EXIT)
		table_remove(&switches->losses_seen, notice->task);
	else
		table_put(&switches->losses_seen, notice->task,
			  (void *)(uintptr_t)(switches->losses + 1));
}

void switches_read(struct switches *switches, struct catalog *catalog, notice_vec *notices)
{
	notice_vec read = { 0 };

	perf_rings_read(&switches->rings, translate, &(struct reading){ catalog, &read });
	notices_sort(&read);
	vec_each(notice, &read) {
		if (notice->event.kind == EVENT_LOST) {
			switches->losses++;
			switches->last_loss = notice->event.value;
			continue;
		}
		if (event_is_switch(&notice->event) || notice->kind == NOTICE_EXIT)
			share_losses(switches, notice, notices);
		vec_push(notices, *notice);
	}
	vec_free(&read);
}
