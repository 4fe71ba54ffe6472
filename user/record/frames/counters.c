#include "user/record/frames/counters.h"

#include <inttypes.h>

#include "user/base/text.h"
#include "user/model/filter/filter.h"
#include "user/plan/captures.h"

#define PAGE_KB 4

struct counter_readings {
	struct track *track;
	const struct plan *plan;
	uint16_t kinds;
	const struct reading *list[MAX_READS];
};

/* The words of one kind, or false if any was not read. */
static bool words_of(const struct counter_readings *read, enum result_kind kind, int64_t *words,
		     size_t count)
{
	size_t first = captures_result_recipe(read->plan, read->kinds & (kind - 1)).count;

	for (size_t i = 0; i < count; i++) {
		if (!(read->kinds & kind) || first + i >= MAX_READS ||
		    !read->list[first + i]->has_word)
			return false;
		words[i] = (int64_t)read->list[first + i]->word;
	}
	return true;
}

/* A program can forge what the runtime reads, so this must not overflow. */
static int64_t change(uint64_t now, uint64_t then, uint64_t unit)
{
	return (int64_t)((now - then) * unit);
}

static void emit_instant(struct track *track, const char *name, char *details)
{
	track_emit_texts(track, (struct event){ .kind = EVENT_INSTANT }, name, details);
	free(details);
}

/* What is read at a hidden call would seem to be its caller's, or lie outside of any call. */
static bool is_hidden(const struct track *track)
{
	return track->filter && task_filter_hides_call(track->filter);
}

static void watch(const struct counter_readings *read)
{
	struct track *track = read->track;
	struct address_space *space = track->space;
	int64_t words[MAX_WATCHED_VARIABLES];

	if (is_hidden(track))
		return;
	if (words_of(read, RESULT_CPU, words, 1) && (uint64_t)words[0] + 1 != track->cpu) {
		track->cpu = (uint64_t)words[0] + 1;
		emit_instant(track, "watch:cpu", text_format("cpu=%" PRId64, words[0]));
	}
	if (!words_of(read, RESULT_VARIABLES, words, read->plan->variables.count))
		return;
	for (size_t i = 0; i < read->plan->variables.count; i++) {
		const struct watched_variable *variable = &read->plan->variables.items[i];
		struct scanner bytes = scanner_over(&words[i], sizeof(*words));
		int64_t value;

		scan_part(&bytes, variable->address % sizeof(*words));
		value = scan_signed(&bytes, variable->size);
		if (!(space->seen_variables >> i & 1) || space->variables[i] != value)
			emit_instant(track, "watch:var",
				     text_format("%s=%" PRId64, variable->name, value));
		space->seen_variables |= 1U << i;
		space->variables[i] = value;
	}
}

static void read_counts(const struct counter_readings *read, const struct frame *frame,
			struct counts *counts)
{
	uint16_t wanted = frame_plan(frame)->counters;

	*counts = (struct counts){ frame->cfa };
	if (is_hidden(read->track))
		return;
	counts->has_memory =
		wanted & RESULT_MEMORY && words_of(read, RESULT_MEMORY, counts->memory, 3);
	counts->has_faults =
		wanted & RESULT_FAULTS && words_of(read, RESULT_FAULTS, counts->faults, 2);
}

static struct counter_readings readings_of(struct track *track, const struct frame *frame,
					   bool at_entry)
{
	struct counter_readings read = { track, frame->binary->plan };

	read.kinds = readings_list(&track->readings, frame->cfa - RETURN_SLOT, at_entry, read.list);
	return read;
}

void counters_note_entry(struct track *track, const struct frame *frame)
{
	struct counter_readings read = readings_of(track, frame, true);
	struct counts now;

	watch(&read);
	read_counts(&read, frame, &now);
	if (now.has_memory)
		emit_instant(track, "read:proc/statm",
			     text_format("vmsize=%" PRId64 "KB vmrss=%" PRId64 "KB shared=%" PRId64
					 "KB",
					 change(now.memory[0], 0, PAGE_KB),
					 change(now.memory[1], 0, PAGE_KB),
					 change(now.memory[2], 0, PAGE_KB)));
	if (now.has_faults)
		emit_instant(track, "read:page-fault",
			     text_format("major=%" PRId64 " minor=%" PRId64, now.faults[0],
					 now.faults[1]));
	/* Drop the counts of frames whose exit was not seen. */
	while (track->counts.count &&
	       vec_last(&track->counts)->cfa < frame->cfa + !frame->tail_callers)
		track->counts.count--;
	if (frame_plan(frame)->counters & (RESULT_MEMORY | RESULT_FAULTS))
		vec_push(&track->counts, now);
}

void counters_note_exit(struct track *track, const struct frame *frame)
{
	struct counter_readings read = readings_of(track, frame, false);
	struct counts now, then = { 0 };

	read_counts(&read, frame, &now);
	while (track->counts.count && vec_last(&track->counts)->cfa < frame->cfa)
		track->counts.count--;
	if (frame_plan(frame)->counters & (RESULT_MEMORY | RESULT_FAULTS) && track->counts.count &&
	    vec_last(&track->counts)->cfa == frame->cfa)
		then = track->counts.items[--track->counts.count];
	if (now.has_memory && then.has_memory)
		emit_instant(track, "diff:proc/statm",
			     text_format("vmsize=%+" PRId64 "KB vmrss=%+" PRId64
					 "KB shared=%+" PRId64 "KB",
					 change(now.memory[0], then.memory[0], PAGE_KB),
					 change(now.memory[1], then.memory[1], PAGE_KB),
					 change(now.memory[2], then.memory[2], PAGE_KB)));
	if (now.has_faults && then.has_faults)
		emit_instant(track, "diff:page-fault",
			     text_format("major=%+" PRId64 " minor=%+" PRId64,
					 change(now.faults[0], then.faults[0], 1),
					 change(now.faults[1], then.faults[1], 1)));
	watch(&read);
}
