/* Reads the tasks, in the order of their starts, with their sessions and perf events. */
#pragma once

#include "user/import/importer.h"

void tasks_read(struct importer *importer);
