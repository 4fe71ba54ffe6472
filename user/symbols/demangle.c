#include "user/symbols/demangle.h"

#include <stdio.h>

#include "user/base/text.h"
#include "user/base/vec.h"
#include "user/symbols/name_buffer.h"
#include "user/symbols/rust_names.h"

#define DEEPEST 200

/* libiberty's parser may recurse for each character. */
#define LONGEST_SYMBOL 16384

typedef struct demangle_component component;

static void put(struct name_buffer *name, const char *text)
{
	name_buffer_put(text, strlen(text), name);
}

static void put_printed(struct name_buffer *name, component *part)
{
	size_t start = name->text.count;

	if (cplus_demangle_print_callback(DMGL_ANSI, part, name_buffer_put, name))
		return;
	name->text.count = start;
	put(name, "?");
}

static void put_identifier(struct name_buffer *name, const char *text, size_t length)
{
	static const char anonymous[] = "(anonymous namespace)";

	if (length == strlen(anonymous) && !memcmp(text, anonymous, length))
		put(name, "_GLOBAL__N_1");
	else
		name_buffer_put(text, length, name);
}

/* The abbreviations of the standard library, spelt as uftrace does. */
static void put_standard_name(struct name_buffer *name, const char *text, size_t length)
{
	const char *arguments = memchr(text, '<', length);

	name_buffer_put(text, arguments ? (size_t)(arguments - text) : length, name);
	if (arguments && text_starts_with(text, "std::basic_string<"))
		put(name, "<>");
}

static const char *prefix_of(const component *part)
{
	switch (part->type) {
	case DEMANGLE_COMPONENT_TLS_WRAPPER:
		return "TLS_wrap::";
	case DEMANGLE_COMPONENT_TLS_INIT:
		return "TLS_init::";
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE:
	case DEMANGLE_COMPONENT_CLONE:
	case DEMANGLE_COMPONENT_THUNK:
	case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
	case DEMANGLE_COMPONENT_COVARIANT_THUNK:
	case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
	case DEMANGLE_COMPONENT_RESTRICT_THIS:
	case DEMANGLE_COMPONENT_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
		return "";
	default:
		return NULL;
	}
}

static void put_simple(struct name_buffer *name, component *part, int depth)
{
	char number[32];

	if (!part || depth > DEEPEST)
		return;
	if (prefix_of(part)) {
		put(name, prefix_of(part));
		put_simple(name, part->u.s_binary.left, depth + 1);
		return;
	}
	switch (part->type) {
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
	case DEMANGLE_COMPONENT_TAGGED_NAME:
		put_simple(name, part->u.s_binary.left, depth + 1);
		put(name, "::");
		put_simple(name, part->u.s_binary.right, depth + 1);
		break;
	case DEMANGLE_COMPONENT_NAME:
		put_identifier(name, part->u.s_name.s, part->u.s_name.len);
		break;
	case DEMANGLE_COMPONENT_SUB_STD:
		put_standard_name(name, part->u.s_string.string, part->u.s_string.len);
		break;
	case DEMANGLE_COMPONENT_CTOR:
		put_simple(name, part->u.s_ctor.name, depth + 1);
		break;
	case DEMANGLE_COMPONENT_DTOR:
		put(name, "~");
		put_simple(name, part->u.s_dtor.name, depth + 1);
		break;
	case DEMANGLE_COMPONENT_CONVERSION:
	case DEMANGLE_COMPONENT_CAST:
		put(name, "operator(cast)");
		break;
	case DEMANGLE_COMPONENT_UNARY: /* a literal operator */
		put(name, "operator\"\"");
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
		snprintf(number, sizeof(number), "$_%d", part->u.s_unary_num.num);
		put(name, number);
		break;
	default:
		put_printed(name, part);
	}
}

static bool write_simple(struct name_buffer *name, const void *tree)
{
	put_simple(name, (component *)tree, 0);
	return true;
}

static bool write_full(struct name_buffer *name, const void *symbol)
{
	return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_TYPES,
					  name_buffer_put, name);
}

static char *simple_name(const char *symbol)
{
	void *memory = NULL;
	component *tree = cplus_demangle_v3_components(symbol, DMGL_VERBOSE, &memory);
	char *name = tree ? name_buffer_fill(write_simple, tree) : NULL;

	free(memory);
	return name;
}

char *demangle(const char *symbol, enum demangling style)
{
	static const char initialiser[] = "_GLOBAL__sub_I_";
	char *name = NULL;

	if (style == DEMANGLE_SIMPLE && text_starts_with(symbol, initialiser) &&
	    text_starts_with(symbol + strlen(initialiser), "_Z")) {
		char *inner = demangle(symbol + strlen(initialiser), style);

		name = text_format("%s%s", initialiser, inner);
		free(inner);
		return name;
	}
	if (style == DEMANGLE_NONE || symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R') ||
	    strlen(symbol) > LONGEST_SYMBOL)
		return text_copy(symbol);
	name = rust_names_demangle(symbol, style == DEMANGLE_FULL);
	if (!name && style == DEMANGLE_FULL)
		name = name_buffer_fill(write_full, symbol);
	else if (!name)
		name = simple_name(symbol);
	return name ?: text_copy(symbol);
}

static char *demangle_simply(const char *symbol)
{
	return demangle(symbol, DEMANGLE_SIMPLE);
}

static char *demangle_fully(const char *symbol)
{
	return demangle(symbol, DEMANGLE_FULL);
}

demangler *demangler_for(enum demangling style)
{
	if (style == DEMANGLE_NONE)
		return text_copy;
	return style == DEMANGLE_FULL ? demangle_fully : demangle_simply;
}
