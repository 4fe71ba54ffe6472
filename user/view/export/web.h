/* The files in web/, built into the program, and the JSON that their scripts read. */
#pragma once

#include "user/view/output/quoting.h"

/* Names and values are cut to this many bytes. */
#define WEB_LONGEST_TEXT 500

extern const char web_theme_css[], web_flame_css[], web_page_css[], web_page_html[];
extern const char web_basics_js[], web_flame_js[], web_svg_js[], web_timeline_js[], web_lanes_js[],
	web_painter_js[], web_table_js[], web_page_js[];

/* An array of numbers, behind a comma unless it is the first. */
void web_put_row(struct output *output, bool is_first, const uint64_t *numbers, size_t count);

/* An array of strings. */
void web_put_texts(struct output *output, char *const *texts, size_t count);
