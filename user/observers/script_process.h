/*
 * Runs a script while a recording is made, in a process of its own. So nothing that it does reaches
 * the traced program, the recorder does not reap its children, and it may be slow or crash.
 */
#pragma once

#include "user/record/tasks/observer.h"
#include "user/view/script/feed.h"
#include "user/view/script/script.h"

struct script_job {
	struct script_request request;
	struct feed_style style;
};

struct script_process;

/* Adds its observer. Fails if the script's top level does. Call it before starting any thread. */
int script_process_start(const struct script_job *job, observer_vec *observers,
			 struct script_process **process);

/*
 * Waits for the script to catch up and end, and frees `process`, which may be NULL. Returns
 * `status`, with its description, if that is a failure; or else the script's.
 */
int script_process_finish(struct script_process *process, int status);
