#include "user/record/session/saving.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/model/lookup/details.h"
#include "user/record/session/flight.h"
#include "user/record/session/hint_properties.h"
#include "user/symbols/truncation.h"

#define RUNS_ON "tracing stops here, and the program runs on"

struct saving {
	struct recorder *recorder;
	struct destination *destination;
	bool stores_sources;
	struct flight *flight;
	char *commit_error; /* why the recording could not be put in place */
	bool has_stopped, has_reported_gaps;
};

int saving_begin(struct recorder *recorder, struct storage_spec *storage,
		 struct destination *destination, bool stores_sources, struct saving **begun)
{
	struct saving *saving = *begun = allocate(struct saving);
	int status = 0;

	*saving = (struct saving){ recorder, destination, stores_sources };
	if (storage->ring_size)
		status = flight_begin(recorder, storage, destination, stores_sources,
				      &saving->flight);
	else
		recorder->tasks.writer = writer_create_for(destination_sink(destination),
							   destination_fd(destination),
							   &recorder->catalog, storage->max_size);
	return status ?: writer_flush(recorder->tasks.writer);
}

static void commit(struct saving *saving)
{
	if (!saving->flight && saving->recorder->tasks.started &&
	    destination_commit(saving->destination))
		saving->commit_error = text_copy(failure());
}

static int status_of(const struct saving *saving)
{
	return saving->commit_error ? fail(EIO, "%s", saving->commit_error) :
				      writer_status(saving->recorder->tasks.writer);
}

static void report_gaps(struct saving *saving)
{
	if (saving->has_reported_gaps || !writer_gaps(saving->recorder->tasks.writer))
		return;
	saving->has_reported_gaps = true;
	tasks_warn(&saving->recorder->tasks, "events were left out, as %s; see GAP in the trace",
		   saving->flight ? "the ring had no room for them" :
				    "the receiver could not keep up");
}

bool saving_work(struct saving *saving, uint64_t settled)
{
	if (saving->has_stopped || !saving->recorder->tasks.started)
		return !saving->has_stopped;
	commit(saving);
	if (saving->flight)
		flight_work(saving->flight, settled);
	report_gaps(saving);
	if (status_of(saving))
		notice("%s; " RUNS_ON, failure());
	else if (writer_is_full(saving->recorder->tasks.writer))
		notice("the recording has reached --max-size; " RUNS_ON);
	else
		return true;
	saving->has_stopped = true;
	return false;
}

static int complete(struct saving *saving)
{
	struct writer *writer = saving->recorder->tasks.writer;

	commit(saving);
	if (status_of(saving))
		return status_of(saving);
	report_gaps(saving);
	if (truncation_has_happened())
		tasks_warn(
			&saving->recorder->tasks,
			"a file was truncated while it was being read, so its calls may be missing");
	hint_properties_add_files(saving->recorder);
	if (saving->flight)
		return flight_finish(saving->flight);
	if (saving->stores_sources && saving->recorder->catalog.functions.count)
		details_add_sources(&saving->recorder->catalog, 0);
	if (!writer_flush(writer) && writer_is_full(writer) && !saving->has_stopped)
		notice("the recording ends early: it reached --max-size");
	return 0;
}

int saving_finish(struct saving *saving)
{
	struct tasks *tasks;
	int status, written;

	if (!saving)
		return 0;
	tasks = &saving->recorder->tasks;
	status = tasks->started ? complete(saving) : 0;
	written = tasks->writer ? writer_finish(tasks->writer) : 0;
	tasks->writer = NULL;
	flight_free(saving->flight);
	free(saving->commit_error);
	free(saving);
	return status ?: written;
}
