/* Counts the words of a sentence in a binary tree, and prints them in order. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A program this small would otherwise be inlined whole into main(). */
#define STEP __attribute__((noinline))

struct word {
	const char *text;
	int count;
	struct word *before, *after;
};

STEP struct word *new_word(const char *text)
{
	struct word *word = calloc(1, sizeof(*word));

	if (!word)
		abort();
	word->text = text;
	word->count = 1;
	return word;
}

STEP struct word *insert(struct word *tree, const char *text)
{
	int order;

	if (!tree)
		return new_word(text);
	order = strcmp(text, tree->text);
	if (order < 0)
		tree->before = insert(tree->before, text);
	else if (order > 0)
		tree->after = insert(tree->after, text);
	else
		tree->count++;
	return tree;
}

STEP struct word *count_words(char *sentence)
{
	struct word *tree = NULL;

	for (char *text = strtok(sentence, " "); text; text = strtok(NULL, " "))
		tree = insert(tree, text);
	return tree;
}

STEP void print_and_free(struct word *tree)
{
	if (tree->before)
		print_and_free(tree->before);
	printf("%d %s\n", tree->count, tree->text);
	if (tree->after)
		print_and_free(tree->after);
	free(tree);
}

int main(void)
{
	char sentence[] = "step by step upward";

	print_and_free(count_words(sentence));
	return 0;
}
