#include "user/symbols/rust_names.h"

#include <ctype.h>

#include "user/base/text.h"
#include "user/symbols/libiberty.h"
#include "user/symbols/name_buffer.h"

#define DROP "drop_in_place"

/* The bracket that closes the one at `open`, or the text's end. */
static char *closing(char *open, bool *has_trait)
{
	int depth = 0;

	for (; *open; open++) {
		depth += (*open == '<') - (*open == '>' && open[-1] != '-');
		if (!depth)
			break;
		*has_trait |= depth == 1 && text_starts_with(open, " as ");
	}
	return open;
}

static void cut(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

static bool follows(const char *name, const char *at, const char *text)
{
	return (size_t)(at - name) >= strlen(text) && text_starts_with(at - strlen(text), text);
}

/* `<a::B<u8>>::f::<T>` becomes `a::B::f`. What is dropped tells drops apart, so that stays. */
static void simplify(char *name)
{
	for (char *at = name; (at = strchr(at, '<'));) {
		bool has_trait = false, is_fish = follows(name, at, "::");
		char *end = closing(at, &has_trait);

		if (!*end)
			return;
		if (follows(name, at, DROP "::")) {
			cut(at - strlen("::"), at);
			at -= strlen("::") - 1;
		} else if (is_fish || (at > name && (isalnum(at[-1]) || at[-1] == '_'))) {
			at -= is_fish ? strlen("::") : 0;
			cut(at, end + 1);
		} else if (!has_trait && (isalpha(at[1]) || at[1] == '<') &&
			   !text_starts_with(at, "<dyn ")) {
			cut(end, end + 1);
			cut(at, at + 1);
		} else {
			at++;
		}
	}
}

static bool write_brief(struct name_buffer *name, const void *symbol)
{
	return rust_demangle_callback(symbol, 0, name_buffer_put, name);
}

static bool write_full(struct name_buffer *name, const void *symbol)
{
	return rust_demangle_callback(symbol, DMGL_VERBOSE, name_buffer_put, name);
}

char *rust_names_demangle(const char *symbol, bool full)
{
	const char *suffix = strstr(symbol, ".llvm.");
	char *bare = suffix ? text_copy_part(symbol, suffix - symbol) : text_copy(symbol);
	char *name = name_buffer_fill(full ? write_full : write_brief, bare);

	free(bare);
	if (name && !full && symbol[1] == 'R')
		simplify(name);
	return name;
}
