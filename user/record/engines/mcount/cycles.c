#include "user/record/engines/mcount/cycles.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "arch/process.h"
#include "user/base/clock.h"
#include "user/base/file.h"

#define FIRST_PERIOD MILLISECOND
#define LONGEST_PERIOD (100 * MILLISECOND)

/* Reads both clocks a few times, and keeps the pair that is closest together. */
static void read_both(const struct cycles *cycles, uint64_t *count, uint64_t *time)
{
	uint64_t least = UINT64_MAX;

	*count = *time = clock_now();
	for (int i = 0; cycles->counted && i < 5; i++) {
		uint64_t before = arch_cycles(), now = clock_now(), span = arch_cycles() - before;

		if (span < least) {
			least = span;
			*count = before + span / 2;
			*time = now;
		}
	}
}

/* The kernel counts cycles itself only if every processor's counter is steady and in step. */
static bool counter_is_fit(void)
{
	char *source =
		file_text("/sys/devices/system/clocksource/clocksource0/current_clocksource");
	bool fit = source && !strcmp(source, arch_cycle_source);

	free(source);
	return fit;
}

static uint64_t find_system_clock(void)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	void *function = vdso ? dlsym(vdso, arch_vdso_clock) : NULL;

	return function ? (uintptr_t)function - getauxval(AT_SYSINFO_EHDR) : 0;
}

uint64_t cycles_start(struct cycles *cycles)
{
	uint64_t offset = counter_is_fit() ? 0 : find_system_clock();

	*cycles = (struct cycles){ .counted = !offset };
	read_both(cycles, &cycles->count, &cycles->time);
	cycles->first_time = cycles->scale_time = cycles->time;
	cycles->scale_count = cycles->count;
	while (!cycles->scale)
		cycles_update(cycles);
	return offset;
}

void cycles_update(struct cycles *cycles)
{
	uint64_t age = cycles->scale_time - cycles->first_time;
	bool is_due =
		clock_now() - cycles->scale_time >= MIN(MAX(age, FIRST_PERIOD), LONGEST_PERIOD);
	if (is_due || cycles->is_strict)
		read_both(cycles, &cycles->count, &cycles->time);
	if (!is_due || cycles->count == cycles->scale_count)
		return;
	cycles->scale = (int64_t)(((unsigned __int128)(cycles->time - cycles->scale_time) << 32) /
				  (cycles->count - cycles->scale_count));
	cycles->scale_count = cycles->count;
	cycles->scale_time = cycles->time;
}

struct cycle_span cycles_span(const struct cycles *cycles, uint64_t count, uint64_t until)
{
	uint64_t time = cycles_to_time(cycles, count);
	uint64_t duration = until > time ? MIN(until - time, SECOND) : 0;

	return (struct cycle_span){ count, time, (duration << 32) / cycles->scale, cycles->scale };
}
