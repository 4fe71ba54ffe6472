/* Turns coloured text into a web page. Nothing in the text can become markup. */
#pragma once

#include <stddef.h>

#define HTML_ENDING "</pre>\n</body>\n</html>\n"

struct html_page;

struct html_page *html_begin(void);
void html_free(struct html_page *page);

/* Gives the next part of the page, valid until the next call, and updates *size. */
const char *html_convert(struct html_page *page, const char *text, size_t *size);
