/* Escapes text from the traced program for each output format, so that it cannot become markup. */
#pragma once

#include "user/view/output/output.h"

enum quoting {
	QUOTE_TERMINAL, /* control characters and broken UTF-8 become C escapes */
	QUOTE_JSON, /* those escapes, and JSON's for the inside of a string */
	QUOTE_DOT, /* likewise */
	QUOTE_MERMAID, /* for the inside of a label, in a web page */
	QUOTE_CSV, /* for the inside of a quoted field */
	QUOTE_STACK, /* a frame of a folded stack */
	QUOTE_MARKUP, /* for text or an attribute in HTML or XML */
	QUOTE_SCRIPT, /* for the inside of a JSON string, in a script element of either */
};

void output_quoted(struct output *output, enum quoting quoting, const char *bytes, size_t size);

static inline void output_quoted_text(struct output *output, enum quoting quoting, const char *text)
{
	output_quoted(output, quoting, text, strlen(text));
}

/* Whether output_quoted() would change anything. */
bool needs_quoting(enum quoting quoting, const char *text);

/* A copy in well-formed UTF-8, with no control characters. The caller frees it. */
char *quoted_copy(const char *text);

/* A whole field, which no spreadsheet takes for a formula. */
void output_csv_field(struct output *output, const char *text);
