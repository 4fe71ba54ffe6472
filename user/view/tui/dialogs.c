#include "user/view/tui/dialogs.h"

#include <sys/param.h>

#include "user/base/text.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/screen/paint.h"

#define BOX_WIDTH 68
#define LONGEST_ANSWER 1024
#define NO_CHOICE SIZE_MAX

static const char *const help[] = {
	"Up/Down j/k   Move; also PgUp/PgDn, Home/End; Left/Right scroll",
	"G  g          Graph; callers and callees of this function",
	"R  r          Report; this function's row in it",
	"T  t          Replay; the first of these calls in it",
	"m             Go to this function's slowest call",
	"w             Replay: go to who woke this wait, or this call",
	"b Backspace   Go back to where a jump began",
	"I  S          Info and warnings; the list of sessions",
	"Enter         Fold or unfold a call, or choose a session",
	"c/e           Fold/unfold its direct callees",
	"C/E           Fold/unfold all that it calls",
	"n/p           Next/previous sibling",
	"u  l          Up to the caller; down to the longest callee",
	"/  </> P/N    Search; previous/next match",
	"s  f          Report: sort by the next column; choose fields",
	"o  :          Replay: only this task, or all; go to a time",
	"O             Open this function's source in $EDITOR",
	"z  v          Centre the cursor; say where it is",
	"Esc           Cancel a long reading, or end the search",
	"h/?  q        This help; quit",
};

/* Lines under a heading, in a frame. They scroll if the screen is too small. */
struct box {
	const char *heading;
	const char *const *lines;
	size_t count, top;
	size_t choice; /* or NO_CHOICE */
};

static size_t rows_of(const struct box *box)
{
	return MIN(box->count, (size_t)MAX(paint_rows() - 2, 1));
}

static void draw_rule(struct brush brush, const char *heading)
{
	char rule[BOX_WIDTH + 1] = { 0 };
	char *text;

	memset(rule, '-', BOX_WIDTH);
	text = text_format("+-%s%s", heading, rule);
	paint(brush, text);
	paint((struct brush){ brush.row, brush.column + brush.width - 1, 1 }, "+");
	free(text);
}

static void draw_box(struct pane *pane, struct box *box)
{
	int rows = (int)rows_of(box), width = MIN(BOX_WIDTH, paint_columns());
	struct brush brush = { (paint_rows() - rows) / 2 - 1, (paint_columns() - width) / 2,
			       width };

	if (box->choice != NO_CHOICE)
		box->top = MAX(MIN(box->top, box->choice) + rows, box->choice + 1) - rows;
	box->top = MIN(box->top, box->count - rows);
	pane_show_cursor(pane);
	pane_draw(pane);
	if (paint_rows() > 1)
		browser_draw_status("", "");
	draw_rule(brush, box->heading);
	for (size_t line = box->top; line < box->top + rows; line++) {
		brush.row++;
		paint(brush, "|");
		paint((struct brush){ brush.row, brush.column + 2, width - 4,
				      line == box->choice ? PAINT_INVERSE : PAINT_PLAIN },
		      box->lines[line]);
		paint((struct brush){ brush.row, brush.column + width - 1, 1 }, "|");
	}
	brush.row++;
	draw_rule(brush, box->top + rows < box->count ? " Down for more " : "");
	refresh();
}

static int step_of(int key)
{
	return (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k');
}

void dialog_help(struct pane *pane)
{
	struct box box = { " Help: any other key closes it ", help, ARRAY_SIZE(help), 0,
			   NO_CHOICE };
	int key;

	do {
		draw_box(pane, &box);
		key = browser_key(pane->browser);
		if (box.top || step_of(key) > 0)
			box.top += step_of(key);
	} while (key == KEY_RESIZE || (step_of(key) && rows_of(&box) < box.count));
}

static void draw_fields(struct pane *pane, struct box *box, column_set chosen)
{
	char *lines[8 * sizeof(chosen)] = { NULL };
	size_t count = box->count;

	for (size_t i = 0; i < count; i++)
		lines[i] = text_format("%c [%c] %s", i == box->choice ? '>' : ' ',
				       chosen >> i & 1 ? 'x' : ' ', pane->table[i].name);
	box->lines = (const char *const *)lines;
	draw_box(pane, box);
	box->lines = NULL;
	for (size_t i = 0; i < count; i++)
		free(lines[i]);
}

column_set dialog_choose_columns(struct pane *pane)
{
	struct box box = { " Fields: Space checks, Enter applies, q closes " };
	column_set chosen = pane->columns;

	while (pane->table[box.count].name)
		box.count++;
	while (box.count && !pane->browser->quits) {
		int key;

		draw_fields(pane, &box, chosen);
		key = browser_key(pane->browser);
		if (key == '\n')
			return chosen;
		if (key == 'f' || key == 'q' || key == KEY_ESCAPE)
			break;
		if (key == ' ')
			chosen ^= 1U << box.choice;
		if (box.choice + step_of(key) < box.count)
			box.choice += step_of(key);
	}
	return pane->columns;
}

static void draw_answer(struct pane *pane, const char *question, const char *answer)
{
	char *text = text_format("%s%s_", question, answer);
	size_t width = paint_width(text);

	pane_show_cursor(pane);
	pane_draw(pane);
	paint((struct brush){ paint_rows() - 1, 0, paint_columns(), PAINT_PLAIN, 0,
			      width - MIN(width, (size_t)paint_columns()) },
	      text);
	refresh();
	free(text);
}

static size_t without_last_character(const char *text, size_t size)
{
	while (size && (text[--size] & 0xc0) == 0x80 && paint_has_unicode())
		continue;
	return size;
}

char *dialog_ask(struct pane *pane, const char *question)
{
	char answer[LONGEST_ANSWER] = "";
	size_t size = 0;

	while (!pane->browser->quits) {
		int key;

		draw_answer(pane, question, answer);
		key = browser_key(pane->browser);
		if (key == '\n' || key == KEY_ESCAPE)
			return key == '\n' && size ? text_copy(answer) : NULL;
		if (key == KEY_BACKSPACE)
			size = without_last_character(answer, size);
		else if (key == CONTROL('U'))
			size = 0;
		else if (key >= ' ' && key <= UINT8_MAX && size + 1 < sizeof(answer))
			answer[size++] = (char)key;
		answer[size] = 0;
	}
	return NULL;
}
