/* The calls of an interpreter that is running already, from its USDT probes. */
#pragma once

#include "bpf/usdt_abi.h"
#include "user/record/tasks/binaries.h"
#include "user/record/tasks/side_event.h"
#include "user/symbols/usdt.h"

enum python_probe {
	PYTHON_NO_PROBE,
	PYTHON_ENTRY_PROBE,
	PYTHON_RETURN_PROBE,
};

struct python_probes;

/* Whether an interpreter has them, or a libpython in its process. That may be 0 for none. */
bool python_probes_exist(const struct module *program, pid_t process);

/* NULL unless the selection asks for them. */
struct python_probes *python_probes_create(struct binaries *binaries);
void python_probes_free(struct python_probes *probes);

enum python_probe python_probes_classify(const struct usdt_site *site);

/*
 * Python 3.11 reports entries only while the semaphore of its `line` probe is raised. Gives a site
 * with that semaphore, at an instruction that a running interpreter never reaches.
 */
bool python_probes_find_switch(const struct module *module, struct usdt_site *site);

void python_probes_take(struct python_probes *probes, enum python_probe probe,
			const struct usdt_hit *hit, side_queue *queue);
