/* Turns a task's records, whose entries and exits need not pair up, into events that do. */
#pragma once

#include "user/import/importer.h"

struct scanner records_map(const struct importer *importer, const struct old_task *task);
void records_convert(struct importer *importer, struct old_task *task, struct event_sink output);
