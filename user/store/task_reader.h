/* Decodes one task's chunks in turn, and mends its stack where some of them are unreadable. */
#pragma once

#include "user/store/reader.h"

struct task_reader;

/* The name that the task had in the end. */
const char *reader_task_name(struct reader *reader, uint32_t task);

/*
 * Whether an event marks a stretch from which events of any kind may be missing, switches too. The
 * reader is NULL for an event that comes straight from the recorder.
 */
bool reader_marks_loss(const struct reader *reader, const struct event *event);

/* Holds one chunk of the task at a time. Any number of tasks may be open at once. */
struct task_reader *reader_begin_task(struct reader *reader, uint32_t task);

/*
 * Before the first event is read: skips most of those that are earlier than `time`, but not
 * the last of them. The task then begins with its name and the entries of the frames that are open.
 */
void task_reader_seek(struct task_reader *task, uint64_t time);

/*
 * Returns false after the last event, which *event then still holds. An unreadable stretch gives
 * EVENT_DAMAGED, unobserved exits for the frames that ended in it, and the entries of those that
 * began in it. Values last until the next call.
 */
bool task_reader_next(struct task_reader *task, struct event *event);

/*
 * Reads up to `room` events and returns how many, or 0 after the last. If there are several, they
 * are ordinary calls and returns with no values, and with the overhead of the event before.
 */
size_t task_reader_fill(struct task_reader *task, struct event *events, size_t room);

/* Reads a whole run, if one comes next and ends by `until`. It lasts until the next call. */
bool task_reader_take_run(struct task_reader *task, uint64_t until, struct plain_run *run);

/* Behind the last event that was read. */
struct task_position {
	uint64_t time;
	size_t depth;
};

struct task_position task_reader_position(const struct task_reader *task);

/* Whether the reader made up the last event, to bridge a missing stretch. */
bool task_reader_has_repaired(const struct task_reader *task);
void task_reader_end(struct task_reader *task);
