/* Scripts in Lua 5.1, run by LuaJIT. */
#include "user/view/script/interpreter.h"

#include <uktrace_config.h>

#if WITH_LUAJIT

#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"

/* clang-format off */
#define SYMBOLS(X) \
	X(luaL_loadbuffer) X(luaL_newstate) X(luaL_openlibs) X(lua_close) X(lua_createtable) \
	X(lua_getinfo) X(lua_getstack) X(lua_objlen) X(lua_pcall) X(lua_pushboolean) \
	X(lua_pushcclosure) X(lua_pushlstring) X(lua_pushnil) X(lua_pushnumber) X(lua_pushstring) \
	X(lua_rawget) X(lua_rawgeti) X(lua_rawseti) X(lua_setfield) X(lua_settop) X(lua_tolstring) \
	X(lua_type)
#define AS_MEMBER(name) typeof(name) *name;
#define AS_IMPORT(name) { #name, &lua.name },

static struct { SYMBOLS(AS_MEMBER) } lua;
static const struct import imports[] = { SYMBOLS(AS_IMPORT) };
/* clang-format on */

/* Between calls, the error handler is all that the stack holds. */
#define HANDLER 1

static lua_State *state;
static char *chunk_name; /* the path, behind an @ */

/* Lua's message may have a shortened path, no line, or a line in another file. This fixes that. */
static int describe_error(lua_State *thread)
{
	const char *cause = lua.lua_tolstring(thread, 1, NULL) ?: "an error that is no string";
	lua_Debug frame;

	fail(EINVAL, "%s: %s", chunk_name + 1, cause);
	for (int level = 0; lua.lua_getstack(thread, level, &frame); level++) {
		char *place;

		lua.lua_getinfo(thread, "Sl", &frame);
		if (strcmp(frame.source, chunk_name) != 0)
			continue;
		place = text_format("%s:%d: ", frame.short_src, frame.currentline);
		fail(EINVAL, "%s:%d: %s", chunk_name + 1, frame.currentline,
		     cause + (text_starts_with(cause, place) ? strlen(place) : 0));
		free(place);
		break;
	}
	return 1;
}

static bool is_unread(void)
{
	return poll(&(struct pollfd){ STDOUT_FILENO }, 1, 0) > 0;
}

/* Calls the function on the stack. print() reports no errors, so stdout is checked afterwards. */
static enum outcome run(int arguments)
{
	int status = lua.lua_pcall(state, arguments, 0, HANDLER);

	if (status && status != LUA_ERRRUN)
		fail(ENOMEM, "%s: the script ran out of memory or stack", chunk_name + 1);
	lua.lua_settop(state, HANDLER);
	if (ferror_unlocked(stdout) && is_unread())
		return OUTCOME_LEFT;
	return status ? OUTCOME_ERROR : OUTCOME_DONE;
}

/* As in Python, the script's own folder is searched last. */
static enum outcome find_neighbours(const char *path)
{
	static const char source[] =
		"package.path = package.path .. ';' .. (...):gsub('[^/]*$', '', 1) .. '?.lua'";

	lua.luaL_loadbuffer(state, source, strlen(source), "=uktrace");
	lua.lua_pushstring(state, path);
	return run(1);
}

static enum outcome open_script(const char *path, const char *source, size_t size)
{
	if (interpreter_import("libluajit-5.1.so.2", "libluajit-5.1-2", imports,
			       ARRAY_SIZE(imports)))
		return OUTCOME_ERROR;
	state = lua.luaL_newstate();
	if (!state) {
		fail(ENOMEM, "cannot start LuaJIT: it got no memory");
		return OUTCOME_ERROR;
	}
	chunk_name = text_format("@%s", path);
	lua.luaL_openlibs(state);
	lua.lua_pushcclosure(state, describe_error, 0);
	if (find_neighbours(path) != OUTCOME_DONE)
		return OUTCOME_ERROR;
	if (!lua.luaL_loadbuffer(state, source, size, chunk_name))
		return run(0);
	fail(EINVAL, "%s", lua.lua_tolstring(state, -1, NULL));
	return OUTCOME_ERROR;
}

/* Returns its type. A script may have made it an error to read a global that is not set. */
static int push_global(const char *name)
{
	lua.lua_pushstring(state, name);
	lua.lua_rawget(state, LUA_GLOBALSINDEX);
	return lua.lua_type(state, -1);
}

static bool find(enum callback callback)
{
	bool is_found = push_global(callback_names[callback]) != LUA_TNIL;

	lua.lua_settop(state, HANDLER);
	return is_found;
}

static bool list_functions(name_vec *names)
{
	int type = push_global(FUNCTION_LIST), list = HANDLER + 1;
	size_t count = type == LUA_TTABLE ? lua.lua_objlen(state, list) : 0;
	bool is_sound = type == LUA_TTABLE || type == LUA_TNIL || type == LUA_TSTRING;

	if (type == LUA_TSTRING)
		vec_push(names, text_copy(lua.lua_tolstring(state, list, NULL)));
	for (size_t i = 1; is_sound && i <= count; i++) {
		lua.lua_rawgeti(state, list, (int)i);
		is_sound = lua.lua_type(state, -1) == LUA_TSTRING;
		if (is_sound)
			vec_push(names, text_copy(lua.lua_tolstring(state, -1, NULL)));
		lua.lua_settop(state, list);
	}
	lua.lua_settop(state, HANDLER);
	return is_sound;
}

static void push(const struct field *field)
{
	double real;

	switch (field->type) {
	case FIELD_TRUTH:
		lua.lua_pushboolean(state, (int)field->number);
		break;
	case FIELD_SIGNED:
		lua.lua_pushnumber(state, (double)(int64_t)field->number);
		break;
	case FIELD_UNSIGNED:
		lua.lua_pushnumber(state, (double)field->number);
		break;
	case FIELD_REAL:
		memcpy(&real, &field->number, sizeof(real));
		lua.lua_pushnumber(state, real);
		break;
	case FIELD_TEXT:
		lua.lua_pushlstring(state, field->text, field->number);
		break;
	case FIELD_LIST:
		lua.lua_createtable(state, (int)field->number, 0);
		for (size_t i = 1; i <= field->number; i++) {
			push(field + i);
			lua.lua_rawseti(state, -2, (int)i);
		}
		break;
	default:
		lua.lua_pushnil(state);
	}
}

/* As in uftrace's Lua, entries and events have a duration of 0, and events no empty details. */
static void push_table(enum callback callback, const field_vec *context)
{
	lua.lua_createtable(state, 0, (int)context->count + 1);
	if (callback == CALLBACK_ENTRY || callback == CALLBACK_EVENT) {
		lua.lua_pushnumber(state, 0);
		lua.lua_setfield(state, -2, "duration");
	}
	vec_each(field, context) {
		if (!field->key ||
		    (callback == CALLBACK_EVENT && field->type == FIELD_TEXT && !field->number))
			continue;
		push(field);
		lua.lua_setfield(state, -2, field->key);
	}
}

static enum outcome call(enum callback callback, const field_vec *context,
			 bool loud __attribute__((unused)))
{
	push_global(callback_names[callback]);
	if (context)
		push_table(callback, context);
	return run(context != NULL);
}

static void rest(void (*wait)(void *context), void *context)
{
	fflush(stdout);
	wait(context);
}

static bool close_script(void)
{
	if (state)
		lua.lua_close(state);
	free(chunk_name);
	fflush(stdout);
	return !ferror(stdout) || is_unread();
}

const struct interpreter lua_interpreter = { open_script, find, list_functions,
					     call,	  rest, close_script };

#else

const struct interpreter lua_interpreter;

#endif
