/* The call tree laid out as a flame graph: for one recording, or for two that are compared. */
#pragma once

#include "user/view/export/frame_kind.h"
#include "user/view/export/string_table.h"
#include "user/view/warnings.h"

/* How many levels are drawn at a time, as in web/flame.js. */
#define FLAME_MOST_ROWS 200

struct flame_figures {
	uint64_t total, self, calls;
	uint64_t unobserved_ends;
};

struct flame_frame {
	const char *name; /* a trace's */
	uint64_t start, width; /* in nanoseconds; when comparing, of both recordings together */
	uint32_t depth;
	enum frame_kind kind;
	struct flame_figures sides[2];
};

/* The first frame is the whole. Each comes before its callees, and those the widest first. */
struct flame {
	VEC(struct flame_frame) frames;
	size_t dropped;
	bool compares, is_sampled;
};

/* Fills a zeroed flame graph. `other` may be NULL. */
void flame_build(struct flame *flame, struct trace *trace, struct trace *other,
		 struct findings *findings);
void flame_free(struct flame *flame);

/* Drops the narrowest frames until at most `most` are left. */
void flame_prune(struct flame *flame, size_t most);

/* Says what the picture does not show. */
void flame_add_warnings(const struct flame *flame, text_list *warnings);

/* From -FLAME_CHANGE_STEPS, for a path that vanished, to as much for a new one. */
#define FLAME_CHANGE_STEPS 4
int flame_change(const struct flame_frame *frame);

/* The JSON array that web/flame.js draws. The names go into the table. */
void flame_put_data(const struct flame *flame, struct output *output, struct string_table *strings);
