/* What the recorder has a borrowed thread call. Every signal is blocked meanwhile. */
#include <errno.h>

#include "mcount-compat/abi/injection_abi.h"
#include "mcount-compat/blocks.h"
#include "mcount-compat/environment.h"
#include "mcount-compat/faults.h"
#include "mcount-compat/injected/threads.h"
#include "mcount-compat/limits.h"
#include "mcount-compat/patches.h"
#include "mcount-compat/records.h"
#include "mcount-compat/requests.h"
#include "mcount-compat/start.h"

long injected_entry(enum injected_call call, uint64_t first, uint64_t second, uint64_t third);

__attribute__((section(ENTRIES_SECTION), used)) static void (*entries[RUNTIME_ENTRIES])(void) = {
	[RUNTIME_RECORD] = runtime_record, [RUNTIME_RETURNED] = runtime_returned,
	[RUNTIME_DEPART] = runtime_depart, [RUNTIME_INTERCEPT] = runtime_intercept,
	[RUNTIME_VALUES] = runtime_values,
};

/* The loader's intercept calls this, for a runtime that has been preloaded. */
void start_recording(void)
{
}

static long join(const struct join_request *request)
{
	long status;

	page_size = request->page_size;
	signal_frame_size = request->signal_frame_size ?: USUAL_SIGNAL_FRAME;
	machine_start(request->capabilities[0], request->capabilities[1]);
	status = SYSTEM(madvise, &process, sizeof(process), MADV_WIPEONFORK) ?:
			 blocks_attach((int)request->segment, request->segment_size);
	if (status)
		return status;
	system_clock = (void *)request->clock;
	threads_begin_session();
	process.permit = own_permit();
	session = pool;
	return 0;
}

static long start(const struct join_request *request)
{
	long status = limits_start((struct margins){ 0 }, request->segment_size) ? join(request) :
										   -ENOMEM;

	if (status)
		return status;
	environment_set_session((int)request->segment);
	if (requests_update(BLOCK_HELLO) != UPDATE_DONE) {
		session = NULL;
		return -ETIMEDOUT;
	}
	records_put(HOOK_NOTHING, 0, 0, NULL);
	faults_catch_triggers(pool->caught_signals);
	return 0;
}

static long attach(const struct join_request *request)
{
	long status = join(request);

	if (status)
		return status;
	is_attached = true;
	leaves_children = pool->leaves_children;
	faults_begin_relaying();
	return (long)pool;
}

static void leave(void)
{
	session = NULL;
	process.permit = 0;
	faults_end_relaying();
	patches_retire_areas((struct code_range){ 0, UINT64_MAX });
	blocks_detach();
}

static long describe(struct code_range area, const struct area_description *description)
{
	patches_retire_areas(description->code);
	patches_remove_area(area.start);
	patches_add_area(area, description);
	return 0;
}

long injected_entry(enum injected_call call, uint64_t first, uint64_t second, uint64_t third)
{
	switch (call) {
	case INJECTED_START:
		return start((const void *)first);
	case INJECTED_JOIN:
		return attach((const void *)first);
	case INJECTED_RESERVE:
		return requests_reserve_near(first, third, second, PROT_READ | PROT_EXEC);
	case INJECTED_DESCRIBE:
		return describe((struct code_range){ first, second }, (const void *)third);
	case INJECTED_RELEASE:
		patches_remove_area(first);
		return SYSTEM(munmap, first, second);
	case INJECTED_LEAVE:
		leave();
		return 0;
	}
	return -EINVAL;
}
