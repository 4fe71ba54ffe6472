/* Notes down what `info` says about the host and the run. */
#pragma once

#include <sys/resource.h>

#include "user/store/catalog.h"

void facts_note_start(struct catalog *catalog, const char *command_line, const char *program,
		      const char *build_id);
void facts_note_elapsed(struct catalog *catalog, uint64_t elapsed);

/* A peak RSS of up to `copied` KB may be that of uktrace's fork, from before the exec. */
void facts_note_end(struct catalog *catalog, int wait_status, const struct rusage *usage,
		    long copied, uint64_t elapsed);
