/*
 * Usage: simulate FIRST COUNT
 *
 * Runs so many seeds, and names those that break the property. For a single seed it also prints
 * the truth about the thread concerned, and what was shown of it.
 */
#include <inttypes.h>
#include <stdio.h>

#include "tests/replay/simulator/simulator.h"

/* Later than any real time, so that the sources are read for every record. */
#define START (1ULL << 60)
#define FIRST_ID (1U << 23)

struct simulation simulation;

/* SplitMix64. */
uint64_t choose(uint64_t limit)
{
	uint64_t bits = simulation.random += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return (bits ^ bits >> 31) % limit;
}

static void print_thread(const struct thread *thread)
{
	static const char *const kinds[] = {
		"entry", "exit", "lost", [EVENT_TASK_EXIT] = "end", [EVENT_SWITCH_OUT] = "out", "in"
	};

	vec_each(span, &thread->spans)
		printf("true %td: f%u in %d, %" PRIu64 " (manner %u) to %" PRId64
		       " (manner %u)%s%s\n",
		       span - thread->spans.items, span->function, (int)span->parent - 1,
		       (uint64_t)(span->start - START), span->entry_manner,
		       span->end ? (int64_t)(span->end - START) : -1, span->exit_manner,
		       span->is_entry_lost ? ", entry lost" : "", span->is_culprit ? " <<<<" : "");
	vec_each(input, &thread->inputs)
		printf("input %" PRId64 ": kind %u, sp %" PRIx64 ", site f%u with flags %x\n",
		       input->time ? (int64_t)(input->time - START) : 0, input->kind, input->sp,
		       input->site.function, input->site.flags);
	vec_each(event, &thread->shown)
		printf("shown %" PRIu64 ": %s f%u (manner %u)%s\n", (uint64_t)(event->time - START),
		       kinds[event->kind], event->function, event->manner,
		       event == vec_last(&thread->shown) && event->kind != EVENT_TASK_EXIT ?
			       " <<<<" :
			       "");
}

static bool run_seed(uint64_t seed, bool tells_all, uint64_t *calls)
{
	static const char *const methods[] = { "hooks", "planned probes", "separable probes" };

	simulation = (struct simulation){ seed,
					  START,
					  seed % METHODS,
					  seed / METHODS % 2,
					  seed / METHODS / 2 % 2,
					  .next_id = FIRST_ID };
	program_run();
	vec_each(thread, &simulation.threads) {
		*calls += (*thread)->spans.count;
		if (!simulation.fault && (simulation.fault = check_missing(*thread)))
			simulation.faulty = *thread;
	}
	if (simulation.fault && tells_all)
		print_thread(simulation.faulty);
	if (simulation.fault)
		printf("seed %" PRIu64 " (%s%s%s): %s\n", seed, methods[simulation.method],
		       simulation.loses_records ? ", losses" : "",
		       simulation.has_fibers ? ", fibers" : "", simulation.fault);
	program_free();
	binaries_free(&simulation.recorder.binaries);
	catalog_free(&simulation.recorder.catalog);
	return !simulation.fault;
}

int main(int count, char **arguments)
{
	uint64_t first = count == 3 ? strtoull(arguments[1], NULL, 10) : 0,
		 seeds = count == 3 ? strtoull(arguments[2], NULL, 10) : 0;
	uint64_t passed = 0, calls = 0;

	if (!seeds) {
		fputs("usage: simulate FIRST COUNT\n", stderr);
		return 2;
	}
	for (uint64_t seed = first; seed < first + seeds; seed++)
		passed += run_seed(seed, seeds == 1, &calls);
	printf("%" PRIu64 " of %" PRIu64 " seeds passed, with %" PRIu64 " calls\n", passed, seeds,
	       calls);
	return passed != seeds;
}
