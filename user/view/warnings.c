#include "user/view/warnings.h"

#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/model/lookup/budget_drops.h"
#include "user/model/lookup/coverage.h"
#include "user/store/event_values/unwinds.h"

#define NOTABLE_OVERHEAD_PERCENT 20
#define LONGEST_WARNING 1024

void warnings_add(text_list *warnings, const char *format, ...)
{
	char text[LONGEST_WARNING];

	text_print_arguments(text, format);
	vec_push(warnings, text_copy(text));
}

uint64_t warnings_lost_records(const struct trace *trace)
{
	uint64_t counted = catalog_number(trace->catalog, PROPERTY_LOST_EVENTS);

	return counted > trace->counts.lost ? counted : trace->counts.lost;
}

static void explain_emptiness(text_list *warnings, const struct trace *trace)
{
	const char *reason = catalog_fact(trace->catalog, "empty");

	if (trace->counts.events || trace->start || trace->stop != UINT64_MAX)
		warnings_add(
			warnings,
			"nothing to show: no call in the recording passes the filters; loosen them");
	else if (reason)
		warnings_add(warnings, "the trace %s: %s",
			     coverage_is_outline(trace->catalog) ? "has no calls" : "is empty",
			     reason);
	else if (!reader_is_complete(trace->reader) || reader_is_damaged(trace->reader))
		warnings_add(warnings,
			     "the trace is empty: what is left of the recording holds no call");
	else
		warnings_add(warnings, "the trace is empty: no traced function ran and "
				       "passed the recording's filters");
}

static void mention_marks(text_list *warnings, const struct trace *trace)
{
	const struct trace_counts *counts = &trace->counts;
	uint64_t lost = warnings_lost_records(trace);

	if (lost)
		warnings_add(warnings,
			     "calls are missing: %" PRIu64
			     " record%s lost; `uktrace replay` marks where",
			     lost, text_plural(lost));
	if (dropped_function(trace->catalog, NULL))
		warnings_add(
			warnings,
			"the overhead budget dropped functions, whose later calls count as their "
			"callers' own time; `uktrace info` lists them");
	if (counts->gaps)
		warnings_add(warnings,
			     "calls may be missing: the trace has %" PRIu64
			     " gap%s; `uktrace replay` marks where and why",
			     counts->gaps, text_plural(counts->gaps));
}

static void mention_short_waits(text_list *warnings, const struct trace *trace)
{
	uint64_t least = least_wait_until(trace->catalog, trace->stop);

	if (least)
		warnings_add(
			warnings,
			"the overhead budget left out most waits under %g ms; they count only as "
			"blocked and queued time, and in `uktrace report --waits`",
			(double)least / MILLISECOND);
}

static void mention_missing_topics(text_list *warnings, const struct trace *trace)
{
	bool wants_unwinds = trace->topics >> TOPIC_UNWIND & 1;

	if ((wants_unwinds || trace->topics >> TOPIC_LIFECYCLE & 1) && !trace_has_topics(trace))
		warnings_add(
			warnings,
			"recordings of uftrace's or of format 1 hold no lifecycle and no marks "
			"of exceptions; record the program again");
	vec_each(fact, &trace->catalog->facts)
		if (wants_unwinds && !strcmp(fact->name, UNMARKED_FACT))
			warnings_add(warnings, "--unwinds cannot mark %s", fact->value);
}

/* Skips aliases that tell nothing new, such as __libc_malloc or a constructor's variants. */
static char *distinct_alias(const char *symbol, const char *aliases)
{
	char *own = demangle(symbol, DEMANGLE_SIMPLE), *found = NULL;

	text_each_word(word, length, aliases) {
		char *alias = found ? NULL : text_copy_part(word, length);
		char *name = alias ? demangle(alias, DEMANGLE_SIMPLE) : NULL;

		free(alias);
		if (name && !strstr(name, own) && !strstr(own, name))
			found = name;
		else
			free(name);
	}
	free(own);
	return found;
}

/* Warns once if a shown function has an alias. Only those that were shown have names by now. */
static void mention_shared_code(text_list *warnings, const struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;

	vec_each(detail, &catalog->details) {
		const char *shown =
			detail->kind == DETAIL_ALIASES && detail->function < trace->names.count ?
				trace->names.names[detail->function].text :
				NULL;
		char *other =
			shown ? distinct_alias(catalog->functions.items[detail->function].symbol,
					       catalog->texts.items[detail->text]) :
				NULL;

		if (!other)
			continue;
		warnings_add(warnings,
			     "functions with one address are shown under one name: %.200s also "
			     "stands for %.200s; `uktrace info --symbols` lists all such",
			     shown, other);
		free(other);
		return;
	}
}

static void add_sentence(void *warnings, const char *sentence)
{
	warnings_add(warnings, "%s", sentence);
}

static void gather_of_samples(text_list *warnings, const struct trace *trace,
			      const struct findings *findings)
{
	const struct catalog *catalog = trace->sampled->catalog;
	uint64_t lost = catalog_number(catalog, PROPERTY_LOST_SAMPLES);

	reader_tell(trace->sampled->reader, add_sentence, warnings);
	if (!catalog_number(catalog, PROPERTY_SAMPLE_PERIOD))
		warnings_add(warnings, "%s has no samples; make it with `uktrace record --sample`",
			     trace->name);
	else if (findings->is_empty && trace->counts.events)
		warnings_add(warnings,
			     "nothing to show: no sample passes the filters; loosen them");
	else if (findings->is_empty)
		warnings_add(warnings,
			     "no sample was taken: the tasks shown ran for less than one period");
	if (lost)
		warnings_add(warnings, "%" PRIu64 " samples were lost, so the times are too low",
			     lost);
}

static void gather_of_calls(text_list *warnings, const struct trace *trace,
			    const struct findings *findings)
{
	char *of_waits = wait_coverage_warning(&findings->waits, trace);

	if (of_waits)
		vec_push(warnings, of_waits);
	if (coverage_is_partial(trace->catalog) && !findings->is_empty && !findings->knows_coverage)
		warnings_add(warnings, "%s; `uktrace info` lists when each had its probes",
			     coverage_is_outline(trace->catalog) ?
				     "only an outline of a few functions was probed" :
				     "some functions were traced only in windows");
	if (!findings->waits.has_totals)
		mention_short_waits(warnings, trace);
	reader_tell(trace->reader, add_sentence, warnings);
	if (catalog_fact(trace->catalog, "returns"))
		warnings_add(
			warnings,
			"this was recorded with -e, so its returns and durations are estimates");
	mention_missing_topics(warnings, trace);
	if (findings->hides_marks)
		mention_marks(warnings, trace);
	if (findings->lower_bounds)
		warnings_add(warnings,
			     "the end of %" PRIu64
			     " call%s was not observed; lower bounds were counted",
			     findings->lower_bounds, text_plural(findings->lower_bounds));
	if (findings->cut_off)
		warnings_add(
			warnings,
			"%" PRIu64
			" call%s had not returned when the trace ends, and count%s only up to there",
			findings->cut_off, text_plural(findings->cut_off),
			findings->cut_off == 1 ? "s" : "");
	mention_shared_code(warnings, trace);
	if (findings->is_too_deep_for_perfetto)
		warnings_add(warnings,
			     "calls more than %d levels deep are left out of what Perfetto shows; "
			     "-F starts further down",
			     PERFETTO_LEVELS);
	if (findings->overhead_percent > NOTABLE_OVERHEAD_PERCENT)
		warnings_add(
			warnings,
			"about %u%% of the time shown is the cost of the probes; --net subtracts it",
			findings->overhead_percent);
	if (filter_rules(trace->filter)->undecided)
		warnings_add(
			warnings,
			"an if: condition was taken as false where the recording lacks its argument");
	if (findings->is_empty)
		explain_emptiness(warnings, trace);
}

void warnings_gather(text_list *warnings, const struct trace *trace,
		     const struct findings *findings)
{
	(trace->sampled ? gather_of_samples : gather_of_calls)(warnings, trace, findings);
}

void warnings_add_kind(text_list *warnings, const struct trace *trace)
{
	if (trace->sampled)
		warnings_add(warnings, SAMPLES_WARNING);
	if (trace->net)
		warnings_add(warnings, NET_WARNING);
}
