#include "user/view/output/quoting.h"

#include <stdio.h>

#include "user/base/text.h"

static const char *const special_characters[] = {
	[QUOTE_TERMINAL] = "",		 [QUOTE_JSON] = "\"\\",	     [QUOTE_DOT] = "\"\\&",
	[QUOTE_MERMAID] = "\"<>&#`%\\$", [QUOTE_CSV] = "\"",	     [QUOTE_STACK] = ";",
	[QUOTE_MARKUP] = "\"'<>&",	 [QUOTE_SCRIPT] = "\"\\<>&",
};

/* The length of a well-formed UTF-8 character that is no control character, or else 0. */
static size_t printable_length(const unsigned char *at, size_t left)
{
	static const uint32_t smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t length = 2 + (*at >= 0xe0) + (*at >= 0xf0);
	uint32_t code = *at & (0x7f >> length);

	if (*at < 0x80)
		return *at >= ' ' && *at != 0x7f;
	if (*at < 0xc0 || *at > 0xf4 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	return code >= smallest[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length :
											    0;
}

/* XML has no way to write U+FFFE and U+FFFF. */
static bool is_forbidden(enum quoting quoting, const char *at, size_t length)
{
	return length == 3 && (quoting == QUOTE_MARKUP || quoting == QUOTE_SCRIPT) &&
	       (!memcmp(at, "\xef\xbf\xbe", 3) || !memcmp(at, "\xef\xbf\xbf", 3));
}

static size_t plain_length(enum quoting quoting, const char *bytes, size_t size)
{
	size_t done = 0, length;

	while (done < size &&
	       (length = printable_length((const unsigned char *)bytes + done, size - done)) &&
	       !strchr(special_characters[quoting], bytes[done]) &&
	       !is_forbidden(quoting, bytes + done, length))
		done += length;
	return done;
}

static void put_special(struct output *output, enum quoting quoting, char character)
{
	if (quoting == QUOTE_MERMAID)
		output_format(output, "#%d;", character);
	else if (quoting == QUOTE_MARKUP)
		output_format(output, "&#%d;", character);
	else if (quoting == QUOTE_SCRIPT)
		output_format(output, "\\u%04x", character);
	else if (quoting == QUOTE_STACK)
		output_text(output, ":");
	else if (character == '&')
		output_text(output, "&amp;");
	else
		output_format(output, "%c%c", quoting == QUOTE_CSV ? '"' : '\\', character);
}

static void put_unprintable(struct output *output, enum quoting quoting, unsigned char byte)
{
	static const char named[] = { '\n', '\t', '\r', '\b', 0 }, letters[] = "ntrb0";
	const char *found = memchr(named, byte, sizeof(named));
	char escape[8];

	if (found)
		snprintf(escape, sizeof(escape), "\\%c", letters[found - named]);
	else
		snprintf(escape, sizeof(escape), "\\x%02x", byte);
	output_quoted_text(output, quoting, escape);
}

void output_quoted(struct output *output, enum quoting quoting, const char *bytes, size_t size)
{
	for (const char *end = bytes + size; bytes < end; bytes++) {
		size_t plain = plain_length(quoting, bytes, end - bytes);

		output_bytes(output, bytes, plain);
		bytes += plain;
		if (bytes == end)
			break;
		if (*bytes && strchr(special_characters[quoting], *bytes))
			put_special(output, quoting, *bytes);
		else
			put_unprintable(output, quoting, *bytes);
	}
}

bool needs_quoting(enum quoting quoting, const char *text)
{
	return text[plain_length(quoting, text, strlen(text))];
}

char *quoted_copy(const char *text)
{
	struct output *output;
	char *copy;

	if (!needs_quoting(QUOTE_TERMINAL, text))
		return text_copy(text);
	output = output_open_memory();
	output_quoted_text(output, QUOTE_TERMINAL, text);
	copy = text_copy(output_take(output, NULL));
	output_close(output);
	return copy;
}

void output_csv_field(struct output *output, const char *text)
{
	char first = text[strspn(text, " ")];
	bool is_formula = first && strchr("=+-@", first);
	const char *quote = is_formula || strpbrk(text, ",;\"") ? "\"" : "";

	output_text(output, quote);
	output_text(output, is_formula ? "'" : "");
	output_quoted_text(output, QUOTE_CSV, text);
	output_text(output, quote);
}
