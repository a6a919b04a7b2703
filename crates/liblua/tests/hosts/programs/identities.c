/* What addresses stand for: built-in functions as C functions, and the pointers of values. */

#include "check.h"

static void functions_work_in_another_state(lua_State *L) {
  lua_State *other = luaL_newstate();
  const char *names[] = {"tostring", "pairs", "ipairs", "pcall", "select", "error"};
  for (size_t number = 0; number < sizeof names / sizeof *names; number++) {
    lua_getglobal(L, names[number]);
    lua_register(other, names[number], lua_tocfunction(L, -1));
    lua_pushcfunction(L, lua_tocfunction(L, -1));
    CHECK(lua_rawequal(L, -1, -2));
    lua_pop(L, 2);
  }
  L = other;
  GIVES("local text = tostring(1)\n"
        "for k, v in pairs({ a = 2 }) do text = text .. k .. v end\n"
        "for i, v in ipairs({ 3 }) do text = text .. i .. v end\n"
        "return text, select(2, pcall(error, 'caught'))", "1a213 caught");
  lua_close(other);
}

static void closures_are_copied_with_their_upvalues(lua_State *L) {
  RUN("return ('a b c'):gmatch('%a')");
  int count = 0;
  while (lua_getupvalue(L, 1, count + 1)) count++;
  lua_pushcclosure(L, lua_tocfunction(L, 1), count);
  lua_setglobal(L, "copy");
  lua_pop(L, 1);
  GIVES("return copy() .. copy() .. copy()", "abc");
}

static void every_function_has_an_address(lua_State *L) {
  RUN("local all = { package.searchers[1], io.lines(), utf8.codes(''), (ipairs({})), coroutine.wrap(print) }\n"
      "for _, library in pairs({ getmetatable(''), getmetatable(io.stdin), getmetatable(io.stdin).__index,\n"
      "    _G, coroutine, debug, io, math, os, package, string, table, utf8 }) do\n"
      "  for _, value in pairs(library) do all[#all + 1] = type(value) == 'function' and value or nil end\n"
      "end\n"
      "return all");
  CHECK(lua_rawlen(L, 1) > 150);
  for (int number = 1; lua_rawgeti(L, 1, number) != LUA_TNIL; number++) {
    lua_CFunction address = lua_tocfunction(L, -1);
    CHECK(address != NULL);
    lua_pushcfunction(L, address);
    CHECK(lua_getupvalue(L, 2, 1) || lua_rawequal(L, 2, 3));
    lua_settop(L, 1);
  }
}

static lua_CFunction original;
static int forward(lua_State *L) { return original(L); }

static void a_function_that_is_called_directly_can_yield(lua_State *L) {
  RUN("return coroutine.yield");
  original = lua_tocfunction(L, 1);
  lua_pop(L, 1);
  OFFER(forward);
  GIVES("local f = coroutine.wrap(function() return forward(1) + 1 end) return f(), f(5)", "1 6");
}

static void pointers(lua_State *L) {
  lua_State *thread = lua_newthread(L);
  CHECK(lua_topointer(L, 1) == thread);
  lua_pushcfunction(L, forward);
  CHECK(lua_topointer(L, 2) == (const void *)forward);
  for (int copy = 0; copy < 2; copy++) {
    lua_pushnil(L);
    lua_pushcclosure(L, forward, 1);
  }
  CHECK(lua_topointer(L, 3) != lua_topointer(L, 4));
  const char *expected = lua_pushfstring(L, "thread: %p", (void *)thread);
  TEXT(luaL_tolstring(L, 1, NULL), expected);
}

CASES(functions_work_in_another_state, closures_are_copied_with_their_upvalues, every_function_has_an_address,
      a_function_that_is_called_directly_can_yield, pointers)
