/* --list-event: the events that -E can name. */
#pragma once

/* Prints them on standard output. `program` may be NULL; it is not run. */
int event_list_print(const char *program);
