#include "user/model/stats/module_times.h"

#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/model/task_stream.h"
#include "user/plan/analysis/known_functions.h"
#include "user/store/event_values/samples.h"

#define NOTABLE_SHARE 20 /* one in so many */

struct tally {
	struct table modules; /* of struct module_time, by the hash of the path */
	uint64_t whole;
};

struct sample_survey {
	const struct catalog *catalog;
	struct tally tally;
	struct sample sample;
	uint64_t period, outside_calls;
	size_t depth, earlier_depth; /* of all open frames; of those that were never seen entered */
};

static struct module_time *add_time(struct tally *tally, const char *path, uint64_t time)
{
	struct module_time *module =
		table_obtain(&tally->modules, text_hash(path, strlen(path)), sizeof(*module));

	module->path = path;
	module->time += time;
	return module;
}

static bool is_library(const char *path)
{
	return *path == '/' && text_names_library(path);
}

static struct module_times conclude(struct tally *tally)
{
	struct module_times times = { .whole = tally->whole };

	table_each(slot, &tally->modules) {
		const struct module_time *module = slot->value;

		if (is_library(module->path) && module->time < times.whole / NOTABLE_SHARE)
			continue;
		if (!times.longest.path || module->time > times.longest.time)
			times.longest = *module;
	}
	table_clear(&tally->modules, free);
	return times;
}

struct module_times module_times_unnamed(const struct trace *trace,
					 const struct statistics *statistics)
{
	const struct catalog *catalog = trace->catalog;
	struct tally tally = { 0 };

	vec_each(row, &statistics->functions) {
		const struct catalog_function *function = &catalog->functions.items[row->function];
		const char *path = catalog->modules.items[function->module].path;
		struct module_time *module;

		tally.whole += function->is_wait ? 0 : row->self.sum;
		if (*path != '/' || !symbol_is_unnamed(function->symbol))
			continue;
		module = add_time(&tally, path, row->self.sum);
		if (!module->costliest || row->self.sum > module->costliest->self.sum)
			module->costliest = row;
	}
	return conclude(&tally);
}

struct module_times module_times_called(const struct trace *trace,
					const struct statistics *statistics)
{
	struct tally tally = { 0 };

	vec_each(row, &statistics->functions) {
		const char *path =
			details_find(trace->details, row->function, DETAIL_LIBRARY_FILE).text;

		/* How long a task was pre-empted says nothing about the program. */
		tally.whole += row->function == trace->first_wait + 1 ? 0 : row->self.sum;
		if (path)
			add_time(&tally, path, row->self.sum);
	}
	return conclude(&tally);
}

static const char *library_of(const struct sample_survey *survey)
{
	const char *innermost = NULL;

	vec_each(frame, &survey->sample.frames) {
		const char *path =
			frame->module ? survey->catalog->texts.items[frame->module - 1] : "";

		if (!is_library(path))
			break;
		if (!library_is_system(text_file_name(path)))
			return path;
		innermost = innermost ?: path;
	}
	return innermost;
}

static void count_sample(struct sample_survey *survey, const struct event *event)
{
	const char *library;
	uint64_t period;

	sample_get(event->values, survey->catalog->texts.count, &survey->sample);
	period = survey->sample.period ?: survey->period;
	library = survey->sample.in_kernel ? NULL : library_of(survey);
	survey->tally.whole += period;
	survey->outside_calls += survey->depth == survey->earlier_depth ? period : 0;
	if (library)
		add_time(&survey->tally, library, period);
}

static void survey_event(void *context, const struct event *event)
{
	struct sample_survey *survey = context;

	if (event->kind == EVENT_ENTRY) {
		survey->earlier_depth +=
			(event->manner == ENTRY_EARLIER || event->manner == ENTRY_INHERITED) &&
			survey->depth == survey->earlier_depth;
		survey->depth++;
	} else if (event->kind == EVENT_EXIT) {
		survey->earlier_depth -= survey->earlier_depth == survey->depth--;
	} else if (event->kind == EVENT_TOPIC_INSTANT && event->topic == TOPIC_SAMPLE) {
		count_sample(survey, event);
	}
}

struct module_times module_times_sampled(struct trace *trace, uint64_t *outside_calls)
{
	struct sample_survey survey = {
		trace->catalog, .period = catalog_number(trace->catalog, PROPERTY_SAMPLE_PERIOD)
	};
	struct trace_counts counts = trace->counts;
	uint32_t topics = trace->topics;

	trace->topics |= 1U << TOPIC_SAMPLE;
	progress_mute(true);
	for (size_t i = 0; survey.period && i < trace->tasks.count; i++) {
		survey.depth = survey.earlier_depth = 0;
		task_stream_run(trace, trace->tasks.items[i],
				(struct event_sink){ survey_event, &survey });
	}
	progress_mute(false);
	trace->topics = topics;
	trace->counts = counts;
	vec_free(&survey.sample.frames);
	*outside_calls = survey.outside_calls;
	return conclude(&survey.tally);
}
