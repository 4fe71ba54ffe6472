#include "user/base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "user/base/error.h"

#define LONGEST_WORD 40
#define SHORTEST_STEM 3

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with their neighbours. */
static size_t edits_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned char edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t least = i + j;

			if (i && j) {
				least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1U;
				least = MIN(least,
					    edits[i - 1][j - 1] + 1U - same(a[i - 1], b[j - 1]));
			}
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				least = MIN(least, edits[i - 2][j - 2] + 1U);
			edits[i][j] = least;
		}
	}
	return edits[a_length][b_length];
}

/* A word is near if at most a third of it is wrong, or else if one of the two begins the other. */
void spelling_offer(struct spelling *spelling, const char *word)
{
	size_t length = strlen(word), stem = MIN(length, spelling->length), distance;

	if (MAX(length, spelling->length) > LONGEST_WORD)
		return;
	distance = edits_between(spelling->typed, spelling->length, word, length);
	if (3 * distance > MAX(length, spelling->length) &&
	    (stem < SHORTEST_STEM || strncmp(spelling->typed, word, stem) != 0))
		return;
	if (!spelling->nearest || distance < spelling->distance) {
		spelling->nearest = word;
		spelling->distance = distance;
	}
}

/* The guess goes behind the cause, and before the general way out. */
int spelling_suggest(const struct spelling *spelling, const char *prefix, int status)
{
	const char *text = failure(), *rest = strstr(text, "; ") ?: text + strlen(text);

	if (!spelling->nearest)
		return status;
	return fail(-status, "%.*s (did you mean `%s%s`?)%s", (int)(rest - text), text, prefix,
		    spelling->nearest, rest);
}
