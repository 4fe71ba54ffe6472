/* Reads what uftrace keeps of ftrace: event formats, ring buffer pages and kernel symbols. */
#pragma once

#include "user/import/importer.h"

/* Gives the tasks their ftrace events. The lookup is as for a session. */
void kernel_files_read(struct importer *importer);
uint32_t kernel_function(struct importer *importer, uint64_t address);
void kernel_files_free(struct importer *importer);
