#include "user/symbols/rust_names.h"

#include <ctype.h>

#include "user/base/text.h"
#include "user/symbols/name_buffer.h"

#define DROP "drop_in_place"
#define HEX_DIGITS "0123456789abcdef"
#define HASH_LENGTH 16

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

/* The digits of the hash that ends a symbol in the legacy mangling, or NULL. */
static char *find_hash(char *symbol)
{
	size_t length = strlen(symbol);
	char *hash = length > HASH_LENGTH ? symbol + length - HASH_LENGTH - 1 : NULL;

	return hash && follows(symbol, hash, "17h") && strspn(hash, HEX_DIGITS) == HASH_LENGTH &&
			       hash[HASH_LENGTH] == 'E' ?
		       hash :
		       NULL;
}

/* libiberty wants five different digits in a hash, which is not what every one has. */
static char *demangle_with_any_hash(char *symbol, bool full)
{
	char *hash = find_hash(symbol), *name, digits[HASH_LENGTH];

	if (!hash)
		return NULL;
	memcpy(digits, hash, HASH_LENGTH);
	for (int i = 0; i < HASH_LENGTH; i++)
		hash[i] = HEX_DIGITS[i];
	name = name_buffer_fill(full ? write_full : write_brief, symbol);
	if (name && follows(name, strchr(name, '\0'), HEX_DIGITS))
		memcpy(strchr(name, '\0') - HASH_LENGTH, digits, HASH_LENGTH);
	return name;
}

char *rust_names_demangle(const char *symbol, bool full)
{
	const char *suffix = strstr(symbol, ".llvm.");
	char *bare = suffix ? text_copy_part(symbol, suffix - symbol) : text_copy(symbol);
	char *name = name_buffer_fill(full ? write_full : write_brief, bare) ?:
			     demangle_with_any_hash(bare, full);

	free(bare);
	if (name && !full && symbol[1] == 'R')
		simplify(name);
	return name;
}
