/* What -k and its relatives ask to record. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kernel_spec {
	bool wanted; /* -k, or anything that implies it */
	uint32_t depth; /* -K: levels of kernel frames; 0 if it was not given */
	uint64_t buffer; /* --kernel-buffer: bytes for each processor; 0 for the default */
};
