/* What a frame is, as the exports colour it. */
#pragma once

#include "user/model/trace.h"

enum frame_kind {
	FRAME_USER,
	FRAME_LIBRARY,
	FRAME_KERNEL,
	FRAME_WAITING,
	FRAME_PREEMPTED,
	FRAME_EVENT, /* not a frame: an instant event on a timeline */
	FRAME_KINDS,
};

/* The style sheets know the kinds by these. */
extern const char *const frame_kind_names[FRAME_KINDS];

enum frame_kind frame_kind_of(const struct trace *trace, uint32_t function);
