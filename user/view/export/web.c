#include "user/view/export/web.h"

#define EMBED(name, file)                                               \
	__asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n" \
		".incbin \"user/view/web/" file "\"\n.byte 0\n.popsection\n")

EMBED(web_theme_css, "theme.css");
EMBED(web_flame_css, "flame.css");
EMBED(web_page_css, "page.css");
EMBED(web_page_html, "page.html");
EMBED(web_basics_js, "basics.js");
EMBED(web_flame_js, "flame.js");
EMBED(web_svg_js, "svg.js");
EMBED(web_timeline_js, "timeline.js");
EMBED(web_painter_js, "painter.js");
EMBED(web_lanes_js, "lanes.js");
EMBED(web_table_js, "table.js");
EMBED(web_page_js, "page.js");

void web_put_row(struct output *output, bool is_first, const uint64_t *numbers, size_t count)
{
	output_text(output, is_first ? "[" : ",[");
	for (size_t i = 0; i < count; i++) {
		output_decimal(output, numbers[i], 0);
		output_text(output, i + 1 < count ? "," : "]");
	}
}

void web_put_texts(struct output *output, char *const *texts, size_t count)
{
	output_text(output, "[");
	for (size_t i = 0; i < count; i++) {
		output_text(output, i ? ",\n\"" : "\"");
		output_quoted_text(output, QUOTE_SCRIPT, texts[i]);
		output_text(output, "\"");
	}
	output_text(output, "]");
}
