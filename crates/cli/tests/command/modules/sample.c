/* A module with a submodule. The tests define STRANGER or VERSION to make it one for another version of Lua. */

#include <stdlib.h>

#include "lauxlib.h"

#ifndef VERSION
#define VERSION LUA_VERSION_NUM
#endif

int sample_shared_number(void) { return 42; }

static int farewell(lua_State *L) { return puts("finalized"), 0; }

static int apply(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

static int quit(lua_State *L) {
  lua_close(L);
  exit(0);
}

int luaopen_sample(lua_State *L) {
  static const luaL_Reg functions[] = {{"apply", apply}, {"farewell", farewell}, {"quit", quit}, {NULL, NULL}};
#ifdef STRANGER
  void luaL_register(lua_State *, const char *, const luaL_Reg *);
  luaL_register(L, "sample", functions);
#endif
  luaL_checkversion_(L, VERSION, LUAL_NUMSIZES);
  luaL_newlib(L, functions);
  return 1;
}

int luaopen_sample_part(lua_State *L) { return lua_concat(L, lua_gettop(L)), 1; }
