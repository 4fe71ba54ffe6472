/* The totals of a task's short waits. They go before its next record, of whatever kind. */
#pragma once

#include "bpf/ring.bpf.h"

static __always_inline __u64 least_wait(void)
{
	return features.thins_waits ? state.least_wait : 0;
}

static __always_inline void send_wait_totals(struct traced_task *own,
					     const struct wait_totals *totals)
{
	struct short_waits_record record = { { { RECORD_SHORT_WAITS, own->id, totals->end },
					       own->visible_id,
					       totals->number,
					       totals->ip,
					       totals->sp },
					     *totals };
	__u64 fill = ring_fill();

	if (fill >= HIT_LIMIT ||
	    bpf_ringbuf_output(&ring, &record, sizeof(record), wake_flag(fill, 2 * sizeof(record))))
		count_loss_of(own, 0);
}

/* The task may be pre-empted in here, so the totals start anew before they are sent. */
static __noinline __attribute__((unused)) void take_short_waits(struct traced_task *own)
{
	struct wait_totals totals = own->short_waits;

	own->short_waits.count = 0;
	if (totals.count)
		send_wait_totals(own, &totals);
}

/* For the running task, or NULL. Call it before taking the time of the next record. */
static __always_inline void send_short_waits(struct traced_task *own)
{
	if (features.thins_waits && own && own->short_waits.count)
		take_short_waits(own);
}
