#include "user/cli/options/option_file.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/base/vec.h"

typedef VEC(char *) word_vec;

/* A backslash is kept, since it is common in patterns. Returns what follows the word, or NULL. */
static char *take_word(word_vec *words, char *at)
{
	char *start = at, *end = at, quote = 0;

	for (; *at && (quote || (*at != ' ' && *at != '\t')); at++) {
		if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else
			*end++ = *at;
	}
	vec_push(words, text_copy_part(start, end - start));
	return quote ? NULL : at + strspn(at, " \t");
}

static int take_line(void *words, char *line, const char *place)
{
	while (line && *line && *line != '#')
		line = take_word(words, line);
	return line ? 0 :
		      fail(EINVAL, "%s: a quote is not closed; close it on the same line", place);
}

int option_file_read(const char *path, line_reader *read_lines, char ***result)
{
	word_vec words = { 0 };
	int status;

	vec_push(&words, text_copy(path));
	status = read_lines(path, take_line, &words);
	vec_push(&words, NULL);
	*result = words.items;
	return status;
}

void option_file_free(char **words)
{
	for (char **word = words; *word; word++)
		free(*word);
	free(words);
}
