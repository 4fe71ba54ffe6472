#include "user/view/tui/browser.h"

#include "user/base/text.h"
#include "user/view/tui/screen/paint.h"
#include "user/view/tui/screen/terminal.h"

#define LONGEST_MESSAGE 1024

void browser_say(struct browser *browser, const char *format, ...)
{
	char text[LONGEST_MESSAGE];

	text_print_arguments(text, format);
	free(browser->message);
	browser->message = text_copy(text);
}

int browser_key(struct browser *browser)
{
	int key;

	if (browser->taken < browser->typed.count)
		return browser->typed.items[browser->taken++];
	browser->typed.count = browser->taken = 0;
	key = terminal_key(true);
	browser->quits |= key == KEY_HANGUP;
	return key;
}

void browser_draw_status(const char *left, const char *right)
{
	int width = (int)paint_width(right) + 1, room = paint_columns() - width;
	struct brush brush = { paint_rows() - 1, 0, paint_columns(), PAINT_TITLE };

	paint(brush, left);
	if (*right && room >= 2 * width) {
		paint((struct brush){ brush.row, room, 1, PAINT_TITLE }, "");
		paint((struct brush){ brush.row, room + 1, width, PAINT_TITLE }, right);
	}
}
