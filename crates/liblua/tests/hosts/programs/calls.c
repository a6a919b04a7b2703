/* Chunks, calls, errors and to-be-closed slots. */

#include "check.h"

static int call(lua_State *L) { return lua_call(L, lua_gettop(L) - 1, LUA_MULTRET), lua_gettop(L); }
static int throw(lua_State *L) { return lua_error(L); }
static int recurse(lua_State *L) { return lua_pushcfunction(L, recurse), call(L); }

static void results_are_adjusted(lua_State *L) {
  RUN("function three() return 1, 2, 3 end");
  int wanted[] = {0, 1, 4, LUA_MULTRET};
  for (int number = 0; number < 4; number++) {
    lua_getglobal(L, "three");
    lua_call(L, 0, wanted[number]);
  }
  STACK(L, "1 1 2 3 nil 1 2 3");
}

static void errors_cross_c_frames(lua_State *L) {
  OFFER(call), OFFER(throw), OFFER(recurse);
  GIVES("local t = {} return select(2, pcall(call, call, function() call(throw, t) end)) == t", "true");
  GIVES("return xpcall(call, function(m) return m .. '!' end, call, throw, 'once')", "false once!");
  GIVES("return pcall(call, nil)", "false attempt to call a nil value");
  GIVES("return pcall(recurse)", "false C stack overflow");
  GIVES("local n = 0 for i = 1, 2000 do n = n + select(2, pcall(throw, i)) end return n", "2001000");
}

static void a_caught_error_can_be_collected(lua_State *L) {
  RUN("weak = setmetatable({}, {__mode = 'v'}) return function() local t = {} weak[1] = t error(t) end");
  CHECK(lua_pcall(L, 0, 0, 0) == LUA_ERRRUN);
  lua_settop(L, 0);
  lua_gc(L, LUA_GCCOLLECT);
  GIVES("return weak[1]", "nil");
}

static void protected_calls(lua_State *L) {
  RUN("return function(m) return m .. '!' end, error, 'oops', 0");
  CHECK(lua_pcall(L, 2, 3, -4) == LUA_ERRRUN);
  STACK(L, "function oops!");
  RUN("return error, error");
  CHECK(lua_pcall(L, 0, 0, 1) != LUA_OK && lua_gettop(L) == 2);
  lua_settop(L, 0);
  lua_pushcfunction(L, throw);
  lua_pushstring(L, "not enough memory");
  CHECK(lua_pcall(L, 1, 0, 0) == LUA_ERRMEM);
  STACK(L, "not enough memory");
}

static int hold(lua_State *L) {
  lua_toclose(L, 1);
  lua_toclose(L, 2);
  if (lua_toboolean(L, 3)) lua_error(L);
  lua_pushstring(L, "result");
  return 1;
}

static void closing_slots(lua_State *L) {
  RUN("log = '' function closer(name) "
      "return setmetatable({}, {__close = function(_, e) log = log .. name .. (e or '') end}) end");
  OFFER(hold);
  GIVES("return hold(closer'a', closer'b'), log", "result ba");
  GIVES("log = '' return pcall(hold, closer'a', false, '!'), log", "false a!");
  GIVES("return pcall(hold, {}, nil)", "false variable '(C temporary)' got a non-closable value");
  GIVES("local co = coroutine.wrap(hold) "
        "return co(setmetatable({}, {__close = function() coroutine.yield('closing') end}), nil), co()",
        "closing result");
  RUN("log = '' return closer'a', closer'b', closer'c', 4");
  for (int index = 1; index <= 3; index++) lua_toclose(L, index);
  lua_closeslot(L, -2);
  CHECK(lua_isnil(L, 3) && lua_gettop(L) == 4);
  lua_settop(L, 1);
  lua_getglobal(L, "log");
  TEXT(lua_tostring(L, 2), "cb");
  lua_pop(L, 2);
  GIVES("return log", "cba");
}

struct Bytes {
  char bytes[1000];
  size_t length, read;
};

static const char *read_one(lua_State *L, void *data, size_t *length) {
  struct Bytes *chunk = data;
  lua_gc(L, LUA_GCSTEP, 0);
  *length = chunk->read < chunk->length;
  return chunk->bytes + chunk->read++;
}

static const char *read_badly(lua_State *L, void *data, size_t *length) {
  lua_pushnil(L);
  return luaL_error(L, "unreadable"), NULL;
}

static int write_all(lua_State *L, const void *bytes, size_t length, void *data) {
  struct Bytes *chunk = data;
  if (!chunk) return 7;
  memcpy(chunk->bytes + chunk->length, bytes, length);
  chunk->length += length;
  return 0;
}

static void loading_and_dumping(lua_State *L) {
  struct Bytes text = {"return 6 * 7, _VERSION", 22, 0}, full = {"", 0, 0}, stripped = {"", 0, 0};
  CHECK(lua_load(L, read_one, &text, NULL, "t") == LUA_OK);
  CHECK(lua_dump(L, write_all, &full, 0) == 0 && lua_dump(L, write_all, &stripped, 1) == 0);
  CHECK(stripped.length < full.length && lua_dump(L, write_all, NULL, 0) == 7);
  CHECK(lua_load(L, read_one, &full, "=full", NULL) == LUA_OK);
  lua_call(L, 0, 2);
  CHECK(lua_dump(L, write_all, &full, 0) == 1);
  CHECK(luaL_loadbufferx(L, stripped.bytes, stripped.length, "=stripped", "t") == LUA_ERRSYNTAX);
  CHECK(lua_load(L, read_badly, NULL, "=bad", NULL) == LUA_ERRRUN);
  STACK(L, "function 42 Lua 5.4 attempt to load a binary chunk (mode is 't') unreadable");
  CHECK(luaL_loadstring(L, "x =") == LUA_ERRSYNTAX);
  STACK(L, "[string \"x =\"]:1: unexpected symbol near <eof>");
}

static void loading_files(lua_State *L) {
  RUN("local f = io.open('saved.lua', 'w') f:write('\\xef\\xbb\\xbf#!lua\\r\\nreturn debug.getinfo(1).currentline') f:close()");
  CHECK(luaL_dofile(L, "saved.lua") == LUA_OK && luaL_loadfilex(L, "saved.lua", "b") == LUA_ERRSYNTAX);
  STACK(L, "2 attempt to load a text chunk (mode is 'b')");
  CHECK(luaL_loadfile(L, "absent.lua") == LUA_ERRFILE);
  CHECK(strncmp(lua_tostring(L, 1), "cannot open absent.lua", 22) == 0);
}

CASES(results_are_adjusted, errors_cross_c_frames, a_caught_error_can_be_collected, protected_calls, closing_slots,
      loading_and_dumping, loading_files)
