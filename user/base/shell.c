#include "user/base/shell.h"

#include "user/base/vec.h"

typedef VEC(char) char_vec;

static void append_quoted(char_vec *line, const char *word)
{
	if (*word && !strpbrk(word, " \t\n\"'\\$`*?[]{}()<>|&;!#~")) {
		vec_append(line, word, strlen(word));
		return;
	}
	vec_push(line, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			vec_append(line, "'\\'", 3);
		vec_push(line, *word);
	}
	vec_push(line, '\'');
}

char *shell_join(const char *const *words)
{
	char_vec line = { 0 };

	for (; *words; words++) {
		if (line.count)
			vec_push(&line, ' ');
		append_quoted(&line, *words);
	}
	vec_push(&line, 0);
	return line.items;
}
