#include "user/spec/posix_regex.h"

#include <ctype.h>

#include "user/base/bytes.h"

/* `at` is behind the backslash. Most letters stand for themselves there. */
static void put_escape(byte_vec *out, const char *at)
{
	static const char *const anchors[] = {
		['<'] = "\\b(?=\\w)", ['>'] = "\\b(?<=\\w)", ['`'] = "\\A", ['\''] = "\\z"
	};
	unsigned char letter = *at;

	if (letter < ARRAY_SIZE(anchors) && anchors[letter]) {
		bytes_put_string(out, anchors[letter]);
		return;
	}
	if (!isalpha(letter) || strchr("bBsSwW", letter))
		vec_push(out, '\\');
	vec_push(out, letter);
}

/* From a `[` to its `]`, which it returns. A backslash is an ordinary character in between. */
static const char *put_set(byte_vec *out, const char *at)
{
	const char *first = at + 1 + (at[1] == '^');

	for (; at[1] && (*at != ']' || at == first); at++) {
		const char *class_end =
			at >= first && *at == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;

		if (*at == '\\')
			vec_push(out, '\\');
		vec_append(out, at, class_end ? class_end + 2 - at : 1);
		at = class_end ? class_end + 1 : at;
		if (!at[1])
			return at;
	}
	vec_push(out, *at);
	return at;
}

/* Repetitions may follow each other, where PCRE2 would take the second for a mode. */
static const char *put_repetitions(byte_vec *out, const char *at)
{
	size_t count = strspn(at, "*+?");

	vec_push(out, strspn(at, (char[]){ *at, 0 }) == count ? *at : '*');
	return at + count - 1;
}

char *posix_regex_translate(const char *expression)
{
	byte_vec out = { 0 };
	size_t depth = 0;

	for (const char *at = expression; *at; at++) {
		if (*at == '\\' && at[1])
			put_escape(&out, ++at);
		else if (*at == '[')
			at = put_set(&out, at);
		else if (strchr("*+?", *at))
			at = put_repetitions(&out, at);
		else if (*at == '{' && at[1] == ',')
			bytes_put_string(&out, "{0");
		else if (*at == ')' && !depth)
			bytes_put_string(&out, "\\)");
		else {
			depth += (*at == '(') - (*at == ')');
			vec_push(&out, *at);
		}
	}
	vec_push(&out, 0);
	return (char *)out.items;
}
