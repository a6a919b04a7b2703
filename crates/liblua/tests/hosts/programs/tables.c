/* Tables, userdata and metatables. */

#include <stdint.h>

#include "check.h"

static void plain_access(lua_State *L) {
  lua_createtable(L, 2, 2);
  lua_pushstring(L, "field");
  lua_setfield(L, -2, "name");
  lua_pushstring(L, "item");
  lua_seti(L, -2, 1);
  lua_pushnumber(L, 2.0);
  lua_pushstring(L, "keyed");
  lua_settable(L, -3);
  lua_pushstring(L, "pointed");
  lua_rawsetp(L, -2, &L);
  lua_pushvalue(L, 1);
  lua_setglobal(L, "t");
  CHECK(lua_getfield(L, -1, "name") == LUA_TSTRING && lua_geti(L, -2, 2) == LUA_TSTRING);
  lua_pushinteger(L, 1);
  CHECK(lua_gettable(L, -4) == LUA_TSTRING && lua_rawgetp(L, 1, &L) == LUA_TSTRING);
  CHECK(lua_getglobal(L, "t") == LUA_TTABLE && lua_getglobal(L, "absent") == LUA_TNIL);
  STACK(L, "table field keyed item pointed table nil");
}

static void metamethods_and_raw_access(lua_State *L) {
  RUN("log = '' return setmetatable({}, {__index = function(_, key) return key .. '?' end, "
      "__newindex = function(_, key, value) log = log .. key .. value end})");
  lua_pushstring(L, "A");
  lua_setfield(L, -2, "a");
  lua_pushstring(L, "B");
  lua_seti(L, -2, 1);
  lua_pushstring(L, "c");
  lua_pushstring(L, "C");
  lua_settable(L, -3);
  lua_pushstring(L, "d");
  lua_pushstring(L, "D");
  lua_rawset(L, -3);
  lua_pushstring(L, "E");
  lua_rawseti(L, -2, 2);
  lua_getglobal(L, "log");
  lua_getfield(L, 1, "a");
  lua_geti(L, 1, 1);
  lua_pushstring(L, "d");
  CHECK(lua_rawget(L, -5) == LUA_TSTRING && lua_rawgeti(L, 1, 2) == LUA_TSTRING && lua_rawgeti(L, 1, 1) == LUA_TNIL);
  STACK(L, "table aA1BcC a? 1? D E nil");
  RUN("setmetatable(_G, {__index = function(_, name) return name end}) return 'text'");
  CHECK(lua_getfield(L, 1, "len") == LUA_TFUNCTION && lua_getglobal(L, "undefined") == LUA_TSTRING);
}

static int store(lua_State *L) { return lua_settable(L, 1), 0; }
static int store_raw(lua_State *L) { return lua_rawset(L, 1), 0; }
static int step(lua_State *L) { return 2 * lua_next(L, 1); }

static void bad_access(lua_State *L) {
  OFFER(store), OFFER(store_raw), OFFER(step);
  GIVES("return pcall(store, 1, 2, 3)", "false attempt to index a number value");
  GIVES("return pcall(store, {}, nil, 3)", "false table index is nil");
  GIVES("return pcall(store_raw, {}, 0/0, 3)", "false table index is NaN");
  GIVES("return pcall(step, {}, 'absent')", "false invalid key to 'next'");
}

static void traversal_while_clearing(lua_State *L) {
  lua_Integer sum = 0;
  RUN("local t = {1, 2, 3} for i = 4, 100 do t['k' .. i] = i end return t");
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    sum += lua_tointeger(L, -1);
    lua_pushvalue(L, -2);
    lua_pushnil(L);
    lua_rawset(L, 1);
    lua_gc(L, LUA_GCSTEP, 0);
  }
  CHECK(sum == 5050 && lua_gettop(L) == 1);
}

static int finalized;
static int finalize(lua_State *L) { return finalized += *(int *)lua_touserdata(L, 1), 0; }

static void userdata(lua_State *L) {
  int *block = lua_newuserdatauv(L, 3 * sizeof(int), 2);
  *block = 5;
  CHECK((uintptr_t)block % 8 == 0 && lua_rawlen(L, 1) == 12 && !lua_getmetatable(L, 1));
  lua_pushstring(L, "second");
  CHECK(lua_setiuservalue(L, -2, 2));
  lua_pushstring(L, "third");
  CHECK(!lua_setiuservalue(L, -2, 3));
  lua_newtable(L);
  lua_pushcfunction(L, finalize);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_gc(L, LUA_GCCOLLECT);
  CHECK(finalized == 0 && lua_touserdata(L, 1) == block && lua_getmetatable(L, 1));
  CHECK(lua_getiuservalue(L, 1, 1) == LUA_TNIL && lua_getiuservalue(L, 1, 2) == LUA_TSTRING);
  CHECK(lua_getiuservalue(L, 1, 3) == LUA_TNONE && lua_getiuservalue(L, 1, 0) == LUA_TNONE);
  STACK(L, "userdata table nil second nil nil");
  lua_gc(L, LUA_GCCOLLECT);
  CHECK(finalized == 5);
}

static void the_registry_and_shared_metatables(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_pushglobaltable(L);
  lua_getglobal(L, "_G");
  CHECK(lua_tothread(L, 1) == L && lua_rawequal(L, 2, 3));
  lua_pushinteger(L, 0);
  RUN("return {__index = math}");
  lua_setmetatable(L, -2);
  lua_settop(L, 0);
  GIVES("return (-3):abs()", "3");
}

CASES(plain_access, metamethods_and_raw_access, bad_access, traversal_while_clearing, userdata,
      the_registry_and_shared_metatables)
