/*
 * Waits for the recorder, for as long as its heartbeat goes on.
 *
 * Silence is counted in steps of limited length. So a machine that is too busy to run either side,
 * or a job that was stopped as a whole, does not make the recorder look absent.
 */
#include <linux/futex.h>
#include <time.h>

#include "mcount-compat/runtime.h"

#define LONGEST_SILENCE_MS 300
#define SHORTEST_STEP_MS 20
#define SLEEPERS_A_MS 4
#define SPINS 64

bool waits_are_futile(void)
{
	return !blocks_recorder_lives() || load(&pool->last_beat) == load(&pool->heartbeat);
}

/*
 * One task spins, which takes no system call that a sandbox could forbid. Several would keep the
 * recorder from the processors, as would many that wake often. While the runtime starts, a sleep
 * would pass for the program's. Returns how many milliseconds this may count for.
 */
static uint64_t rest(__u32 *word, uint32_t seen)
{
	uint32_t waiters = load(&pool->waiters);
	uint64_t length = SHORTEST_STEP_MS + waiters / SLEEPERS_A_MS;

	if (is_filtered || !thread.process || waiters <= 1) {
		for (int i = 0; i < SPINS; i++)
			machine_pause();
		return SHORTEST_STEP_MS;
	}
	length = length < LONGEST_SILENCE_MS ? length : LONGEST_SILENCE_MS;
	SYSTEM(futex, word, FUTEX_WAIT, seen, (&(struct timespec){ 0, (long)length * 1000000 }));
	return length < LONGEST_SILENCE_MS / 2 ? length : LONGEST_SILENCE_MS / 2;
}

bool waits_go_on(struct wait *wait, __u32 *word, uint32_t seen)
{
	uint64_t step, now;
	uint32_t beat;

	if (waits_are_futile())
		return false;
	if (!wait->last_step) {
		__atomic_fetch_add(&pool->waiters, 1, __ATOMIC_SEQ_CST);
		*wait = (struct wait){ blocks_now(), .beat = load(&pool->heartbeat) };
	}
	step = rest(word, seen) * pool->ticks_per_ms;
	now = blocks_now();
	beat = load(&pool->heartbeat);
	wait->silence += now - wait->last_step < step ? now - wait->last_step : step;
	wait->last_step = now;
	if (beat != wait->beat)
		wait->silence = 0;
	wait->beat = beat;
	if (wait->silence >= LONGEST_SILENCE_MS * pool->ticks_per_ms)
		store(&pool->last_beat, beat);
	return true;
}

void waits_end(const struct wait *wait)
{
	if (wait->last_step)
		__atomic_fetch_sub(&pool->waiters, 1, __ATOMIC_RELAXED);
}
