#include "user/symbols/demangle.h"

#include <stdio.h>

#include "user/base/text.h"
#include "user/base/vec.h"
#include "user/symbols/libiberty.h"
#include "user/symbols/rust_names.h"

#define DEEPEST 200

typedef VEC(char) char_vec;
typedef struct demangle_component component;

static void put(char_vec *name, const char *text)
{
	vec_append(name, text, strlen(text));
}

static void put_printed(char_vec *name, component *part)
{
	size_t size;
	char *text = cplus_demangle_print(DMGL_ANSI, part, 32, &size);

	put(name, text ?: "?");
	free(text);
}

static void put_identifier(char_vec *name, const char *text, size_t length)
{
	static const char anonymous[] = "(anonymous namespace)";

	if (length == strlen(anonymous) && !memcmp(text, anonymous, length))
		put(name, "_GLOBAL__N_1");
	else
		vec_append(name, text, length);
}

/* The abbreviations of the standard library, spelt as uftrace does. */
static void put_standard_name(char_vec *name, const char *text, size_t length)
{
	const char *arguments = memchr(text, '<', length);

	vec_append(name, text, arguments ? (size_t)(arguments - text) : length);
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

static void put_simple(char_vec *name, component *part, int depth)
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

static char *simple_name(const char *symbol)
{
	char_vec name = { 0 };
	void *memory = NULL;
	component *tree = cplus_demangle_v3_components(symbol, DMGL_VERBOSE, &memory);

	if (!tree)
		return NULL;
	put_simple(&name, tree, 0);
	vec_push(&name, 0);
	free(memory);
	return name.items;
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
	if (style == DEMANGLE_NONE || symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return text_copy(symbol);
	name = rust_names_demangle(symbol, style == DEMANGLE_FULL);
	if (!name && style == DEMANGLE_FULL)
		name = cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_TYPES);
	else if (!name)
		name = simple_name(symbol);
	return name ?: text_copy(symbol);
}
