#include "user/view/view.h"

#include <inttypes.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/view/value_text.h"

#define NOTABLE_OVERHEAD_PERCENT 20

static void explain_emptiness(const struct trace *trace)
{
	const char *reason = catalog_fact(trace->catalog, "empty");

	if (trace->tally.events || trace->start || trace->stop != UINT64_MAX)
		notice("nothing to show: no call in the recording passes the filters; loosen them");
	else if (reason)
		notice("the trace is empty: %s", reason);
	else if (!reader_is_complete(trace->reader) || reader_is_damaged(trace->reader))
		notice("the trace is empty: what is left of the recording holds no call");
	else
		notice("the trace is empty: no traced function ran and "
		       "passed the recording's filters");
}

static void mention_marks(const struct trace *trace)
{
	const struct trace_tally *tally = &trace->tally;
	uint64_t counted = strtoull(catalog_fact(trace->catalog, "lost events") ?: "0", NULL, 10);
	uint64_t lost = counted > tally->lost ? counted : tally->lost;

	if (lost)
		notice("calls are missing: %" PRIu64 " record%s lost; `uktrace replay` marks where",
		       lost, text_plural(lost));
	if (tally->gaps)
		notice("calls may be missing: the trace has %" PRIu64
		       " gap%s; `uktrace replay` marks where and why",
		       tally->gaps, text_plural(tally->gaps));
}

static void give_notices(const struct trace *trace, const struct findings *findings)
{
	if (!reader_is_complete(trace->reader))
		notice("the recording is incomplete: its recorder was stopped or still runs, "
		       "or the file was cut short");
	if (reader_is_damaged(trace->reader))
		notice("the recording is damaged: its unreadable parts were skipped");
	if (catalog_fact(trace->catalog, "returns"))
		notice("this was recorded with -e, so its returns and durations are estimates");
	if (findings->hides_marks)
		mention_marks(trace);
	if (findings->lower_bounds)
		notice("the end of %" PRIu64 " call%s was not observed; lower bounds were counted",
		       findings->lower_bounds, text_plural(findings->lower_bounds));
	if (findings->overhead_percent > NOTABLE_OVERHEAD_PERCENT)
		notice("about %u%% of the time shown is the cost of the probes; --net subtracts it",
		       findings->overhead_percent);
	if (filter_rules(trace->filter)->undecided)
		notice("an if: condition was taken as false where the recording lacks its argument");
	if (findings->is_empty)
		explain_emptiness(trace);
}

int view_present(const struct view *view, struct trace *trace, const struct view_request *request,
		 const struct output_style *style, bool just_recorded)
{
	struct output *output = output_open(STDOUT_FILENO, style);
	struct findings findings = { 0 };
	int status;

	view->show(trace, request, output, &findings);
	if (just_recorded && catalog_fact(trace->catalog, "empty"))
		findings.is_empty = false;
	/* A pager would paint over notices that came before its end. */
	status = output_close(output);
	if (!status)
		give_notices(trace, &findings);
	if (!status && request->other)
		give_notices(request->other, &(struct findings){ .hides_marks = true });
	return status;
}

void view_put_source(struct output *output, struct trace *trace, uint32_t function)
{
	struct detail source = details_find(trace->details, function, DETAIL_SOURCE);

	if (!source.text)
		return;
	output_color(output, COLOR_GRAY);
	output_format(output, " [%s:%u]", source.text, source.number);
	output_color(output, COLOR_RESET);
}

const char *view_switch_text(const struct trace *trace, const struct event *event)
{
	if (event->kind == EVENT_EXIT)
		return "linux:sched-in";
	return event->function == trace->first_wait ? "linux:sched-out" :
						      "linux:sched-out (pre-empted)";
}

void view_put_note(struct output *output, enum quoting quoting, const struct trace *trace,
		   const struct event *note)
{
	switch (note->kind) {
	case EVENT_LOST:
		output_format(output, "LOST %" PRIu64 " records!!", note->value);
		break;
	case EVENT_GAP:
		output_text(output, "GAP: ");
		output_quoted_text(output, quoting, trace->catalog->texts.items[note->value]);
		break;
	case EVENT_TASK_NAME:
		output_quoted_text(output, quoting, "linux:task-name (comm=\"");
		output_quoted_text(output, quoting, trace->catalog->texts.items[note->value]);
		output_quoted_text(output, quoting, "\")");
		break;
	case EVENT_TASK_EXIT:
		output_text(output, "linux:task-exit");
		break;
	case EVENT_REMARK:
	case EVENT_ASIDE:
		output_remark(output, quoting, note->values);
		break;
	default:
		output_text(output, "DAMAGED: part of the recording is unreadable");
	}
}
