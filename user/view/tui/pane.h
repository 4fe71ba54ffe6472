/* One view in the browser: rows, of which the cursor is on one. */
#pragma once

#include "user/view/tui/busy.h"
#include "user/view/tui/screen/terminal.h"

#define NO_FUNCTION UINT32_MAX

struct pane;

enum search_direction {
	SEARCH_FROM_HERE,
	SEARCH_NEXT,
	SEARCH_PREVIOUS,
};

/* A place to come back to, in a pane whose rows may be replaced meanwhile. */
struct visit {
	struct pane *pane;
	union {
		struct {
			uint64_t time;
			uint32_t rank, only_task;
		} replay;
		struct {
			uint32_t focus, image, item;
			bool by_image;
		} graph;
	};
};

/* All but the title and the rows may be NULL. */
struct pane_kind {
	const char *name;
	/* A tab in the title marks where the part that scrolls sideways begins. */
	void (*put_title)(struct pane *pane, struct output *output);
	void (*put_row)(struct pane *pane, size_t row, struct output *output);
	void (*release)(struct pane *pane);

	/* Computes the rows. If that is cancelled, returns false and keeps the old ones. */
	bool (*load)(struct pane *pane);
	bool (*is_gap)(struct pane *pane, size_t row); /* the cursor passes over it */
	/* Returns NO_KEY if it has used the key, or else the key to handle as in any pane. */
	int (*take_key)(struct pane *pane, int key);
	/* Moves the cursor to a match. Without this, pane_find() looks through the rows. */
	void (*find)(struct pane *pane, const char *text, enum search_direction direction);
	const char *(*search_text)(struct pane *pane, size_t row); /* if not all of the row */
	void (*settle)(struct pane *pane); /* after every key */
	struct visit (*here)(struct pane *pane);
	bool (*come_back)(struct pane *pane, struct visit visit); /* false if it is cancelled */

	/* These are about the row at the cursor. */
	uint32_t (*function)(struct pane *pane);
	uint64_t (*first_time)(struct pane *pane); /* of its calls; 0 for all of the function's */
	size_t (*indentation)(struct pane *pane);
	bool (*put_status)(struct pane *pane, struct output *output); /* false if it has none */
	void (*put_position)(struct pane *pane, struct output *output);
};

/* It is the first member of each kind's own structure. */
struct pane {
	const struct pane_kind *kind;
	struct browser *browser;
	const struct column *table; /* NULL if there are no columns to choose */
	column_set columns;
	size_t count, cursor, top;
	size_t shift; /* columns that have been scrolled out at the left */
	bool has_jumped; /* set by take_key(), so that `b` returns to the place before the key */
};

/* How many rows the screen has for a pane; at least one. */
size_t pane_height(void);

/* Returns whether the key is one of those that move in any pane. */
bool pane_take_key(struct pane *pane, int key);

/* The function at the cursor, or NO_FUNCTION. */
uint32_t pane_function(struct pane *pane);

/* Scrolls as little as it takes to show the cursor. */
void pane_show_cursor(struct pane *pane);

/* Puts the cursor on a row, and that in the middle of the screen unless it is there to see. */
void pane_jump(struct pane *pane, size_t row);
void pane_center(struct pane *pane);

/* Items to search through, wrapping round at the end. */
struct haystack {
	size_t count, current;
	const char *(*text_of)(struct pane *pane, size_t item); /* or NULL for one without */
};

/* Says what it has found. Returns the item, or SIZE_MAX. */
size_t pane_search(struct pane *pane, struct haystack haystack, const char *text,
		   enum search_direction direction);
void pane_find(struct pane *pane, const char *text, enum search_direction direction);

/* The titles in capitals, with a `*` before that of the column `marked`. */
void pane_put_titles(const struct pane *pane, struct output *output, const char *separator,
		     unsigned marked);

/* Draws the title and the rows. */
void pane_draw(struct pane *pane);

/* Whether the figures leave too little of the screen for the names. */
bool pane_hides_names(struct pane *pane);

/* Scrolls sideways if the cursor's row begins out of sight. */
void pane_follow_indentation(struct pane *pane);
void pane_free(struct pane *pane);
