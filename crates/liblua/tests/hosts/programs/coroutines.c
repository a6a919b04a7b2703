/* Resuming from C, and yielding from and across C functions. */

#include "check.h"

/* Returns the whole frame, and then the status and the context. */
static int report(lua_State *L, int status, lua_KContext context) {
  lua_pushinteger(L, status);
  lua_pushinteger(L, context);
  return lua_gettop(L);
}

static int pause(lua_State *L) {
  lua_yield(L, lua_gettop(L));
  return fail(__LINE__, "lua_yield does not return", ""), 0;
}

static int pause_then(lua_State *L) { return lua_yieldk(L, 1, -5, report); }
static int call(lua_State *L) { return lua_call(L, 0, 0), 0; }
static int call_then(lua_State *L) { return lua_callk(L, lua_gettop(L) - 2, 2, 7, report), report(L, LUA_OK, 0); }
static int protect_then(lua_State *L) { return report(L, lua_pcallk(L, 0, 1, 1, 8, report), 8); }
static int yieldable(lua_State *L) { return lua_pushboolean(L, lua_isyieldable(L)), 1; }

static int count_down(lua_State *L, int status, lua_KContext left) {
  lua_pushinteger(L, left);
  return left ? lua_yieldk(L, 1, left - 1, count_down) : 0;
}
static int from_three(lua_State *L) { return count_down(L, LUA_OK, 3); }

static void yielding_from_c(lua_State *L) {
  OFFER(pause), OFFER(pause_then), OFFER(from_three), OFFER(call), OFFER(yieldable);
  GIVES("co = coroutine.wrap(function() return 'got', pause(1, 2) end) return co()", "1 2");
  GIVES("return co(3, 4)", "got 3 4");
  GIVES("co = coroutine.wrap(pause_then) return co('kept', 'yielded')", "yielded");
  GIVES("collectgarbage() return co('passed')", "kept passed 1 -5");
  GIVES("local s = '' for n in coroutine.wrap(from_three) do s = s .. n end return s", "321");
  GIVES("return pcall(pause)", "false attempt to yield from outside a coroutine");
  GIVES("return coroutine.resume(coroutine.create(call), pause)", "false attempt to yield across a C-call boundary");
  GIVES("return yieldable(), coroutine.wrap(yieldable)()", "false true");
}

static void yielding_across_c(lua_State *L) {
  OFFER(pause), OFFER(call_then), OFFER(protect_then);
  GIVES("return coroutine.wrap(call_then)('kept', math.abs, -1)", "kept 1 nil 0 0");
  GIVES("co = coroutine.wrap(call_then) return co('outer', call_then, 'inner', pause, 'out')", "out");
  GIVES("collectgarbage() return co('in')", "outer inner in 1 7");
  RUN("function shout(m) return m .. '!' end");
  GIVES("co = coroutine.wrap(protect_then) co(shout, pause) return co('a', 'b')", "function a 1 8");
  GIVES("co = coroutine.wrap(protect_then) co(shout, function() error(pause(), 0) end) return co('late')",
        "function late! 2 8");
  GIVES("return coroutine.wrap(protect_then)(shout, function() error('early', 0) end)", "function early! 2 8");
  GIVES("return coroutine.wrap(pcall)(call_then, 'kept', error, 'through')", "false through");
  GIVES("return protect_then(shout, pause)", "function attempt to yield from outside a coroutine! 2 8");
}

static int retry(lua_State *L, int status, lua_KContext left) {
  if (left == 0) return report(L, status, left);
  lua_settop(L, 1);
  lua_pushvalue(L, 1);
  lua_pcallk(L, 0, 0, 0, left - 1, retry);
  return lua_pushstring(L, "returned"), 1;
}
static int retry_often(lua_State *L) { return retry(L, LUA_OK, 20000); }

static void an_error_goes_to_the_continuation_where_a_yield_would(lua_State *L) {
  OFFER(retry_often);
  GIVES("return coroutine.wrap(retry_often)(function() error('again', 0) end)", "function again 2 0");
  GIVES("return retry_often(error)", "returned");
}

static void drive(lua_State *L, lua_State *thread) {
  int results;
  luaL_loadstring(thread, "local a, b = coroutine.yield(... + 1, 'two') return a .. b");
  lua_pushinteger(thread, 1);
  CHECK(lua_status(thread) == LUA_OK && lua_resume(thread, L, 1, &results) == LUA_YIELD && results == 2);
  CHECK(lua_status(thread) == LUA_YIELD);
  lua_gc(thread, LUA_GCCOLLECT);
  STACK(thread, "2 two");
  lua_pushstring(thread, "x");
  lua_pushstring(thread, "y");
  CHECK(lua_resume(thread, L, 2, &results) == LUA_OK && results == 1 && lua_status(thread) == LUA_OK);
  STACK(thread, "xy");
  CHECK(lua_resume(thread, L, 0, &results) == LUA_ERRRUN);
  STACK(thread, "cannot resume dead coroutine");

  luaL_loadstring(thread, "local x <close> = setmetatable({}, {__close = function(_, e) seen = e end}) error('died', 0)");
  CHECK(lua_resume(thread, L, 0, &results) == LUA_ERRRUN && lua_status(thread) == LUA_ERRRUN);
  TEXT(lua_tostring(thread, -1), "died");
  CHECK(lua_closethread(thread, L) == LUA_ERRRUN && lua_status(thread) == LUA_OK);
  lua_getglobal(thread, "seen");
  STACK(thread, "died died");

  luaL_loadstring(thread, "coroutine.yield(1)");
  CHECK(lua_resume(thread, L, 0, &results) == LUA_YIELD && lua_resetthread(thread) == LUA_OK);
  CHECK(lua_gettop(thread) == 0 && luaL_dostring(thread, "return 'usable'") == LUA_OK);
  STACK(thread, "usable");
}

static void resuming_a_new_thread(lua_State *L) { drive(L, lua_newthread(L)); }

static void resuming_the_main_thread(lua_State *L) {
  int results;
  drive(NULL, L);
  /* The state is closed while it is suspended. */
  luaL_loadstring(L, "coroutine.yield()");
  CHECK(lua_resume(L, NULL, 0, &results) == LUA_YIELD);
}

/* Calls its argument on the main thread, as an event loop does with a callback. */
static int on_main(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State *main = lua_tothread(L, -1);
  lua_pop(L, 1);
  lua_xmove(L, main, 1);
  int status = lua_pcall(main, 0, 1, 0);
  lua_xmove(main, L, 1);
  return report(L, status, 0);
}

static void working_on_other_threads(lua_State *L) {
  *(int **)lua_getextraspace(L) = (int *)&L;
  lua_State *other = lua_newthread(L);
  CHECK(*(int **)lua_getextraspace(other) == (int *)&L && lua_isyieldable(other) && !lua_isyieldable(L));
  RUN("return 1, 2, 3");
  lua_xmove(L, other, 2);
  lua_xmove(other, other, 2);
  STACK(other, "2 3");
  STACK(L, "thread 1");
  OFFER(on_main);
  GIVES("return coroutine.wrap(on_main)(function() return select(2, coroutine.running()) end)", "true 0 0");
  GIVES("return coroutine.wrap(on_main)(function() error('caught', 0) end)", "caught 2 0");
}

CASES(yielding_from_c, yielding_across_c, an_error_goes_to_the_continuation_where_a_yield_would,
      resuming_a_new_thread, resuming_the_main_thread, working_on_other_threads)
