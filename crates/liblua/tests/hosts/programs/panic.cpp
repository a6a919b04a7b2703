// A panic function may throw, on either library, and the state works afterwards.

#include <stdexcept>

#include "check.h"

static int throw_message(lua_State *L) { throw std::runtime_error(lua_tostring(L, -1)); }

static void expect_panic(lua_State *L, const char *message, void (*mistake)(lua_State *)) {
  bool was_caught = false;
  try {
    mistake(L);
  } catch (std::runtime_error &error) {
    was_caught = strstr(error.what(), message) != nullptr;
  }
  CHECK(was_caught);
  lua_settop(L, 0);
  GIVES("return pcall(error, 'works')", "false works");
}

static void each_way_of_failing(lua_State *L) {
  lua_atpanic(L, throw_message);
  // There are more rounds than calls can nest, so a count that each leaves too high would show.
  for (int round = 0; round < 250; round++) {
    expect_panic(L, "boom", [](lua_State *L) { luaL_loadstring(L, "error('boom')"), lua_call(L, 0, 0); });
    expect_panic(L, "code 7", [](lua_State *L) { luaL_error(L, "code %d", 7); });
    expect_panic(L, "number expected", [](lua_State *L) { luaL_checkinteger(L, 1); });
    expect_panic(L, "attempt to index", [](lua_State *L) { lua_pushnil(L), lua_getfield(L, 1, "x"); });
    expect_panic(L, "invalid option", [](lua_State *L) { lua_pushfstring(L, "%y"); });
    expect_panic(L, "elsewhere", [](lua_State *L) { luaL_error(lua_newthread(L), "elsewhere"); });
  }
}

CASES(each_way_of_failing)
