/* How a recording says what the overhead budget has given up, whichever engine that is. */
#pragma once

#include "user/record/tasks/tasks.h"

typedef VEC(char *) name_vec;

/* Notes the fact, and appends a copy of `what` to the names. Returns its time, or 0 for the start.
 */
uint64_t dropping_note(const struct tasks *tasks, const char *what, uint64_t rate, const char *unit,
		       name_vec *names);
void dropping_note_function(const struct tasks *tasks, const struct binary *binary,
			    uint32_t function, uint64_t rate, name_vec *names);

/* Marks in a task, unless that is NULL, what has happened to the names. Empties their list. */
void dropping_mark(struct task *task, const char *verb, name_vec *names);
