/* What a compiler has put into a module for tracers. */
#pragma once

#include "user/plan/analysis/call_graph.h"

enum instrumentation {
	INSTRUMENTED_NOT,
	INSTRUMENTED_SLED, /* room for a patch: -mnop-mcount, patchable entries or XRay */
	INSTRUMENTED_CALL, /* -pg */
	INSTRUMENTED_PAIR, /* -finstrument-functions, whose calls are used as they are */
};

enum instrumentation_sign {
	SIGN_HOOK = 1 << 0,
	SIGN_MCOUNT_NOPS = 1 << 1,
	SIGN_PATCHABLE = 1 << 2,
	SIGN_XRAY = 1 << 3,
};

/* A quick look, which needs no functions loaded. 0 if the module has no instrumentation. */
unsigned instrumentation_signs(const struct module *module);

enum instrumentation instrumentation_of(const struct module *module,
					const struct call_graph *call_graph, unsigned signs,
					uint32_t function);
