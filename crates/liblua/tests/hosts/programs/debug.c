/* The debug interface and hooks. */

#include <signal.h>
#include <sys/time.h>

#include "check.h"

static int inspect(lua_State *L) {
  lua_Debug record;
  CHECK(lua_getstack(L, 0, &record) && lua_getinfo(L, "nSlutr", &record));
  lua_pushfstring(L, "%s %s %s %s %d %d", record.what, record.short_src, record.namewhat, record.name,
                  record.currentline, record.isvararg);
  CHECK(lua_getstack(L, 1, &record) && lua_getinfo(L, "nSlutf", &record) && lua_isfunction(L, -1));
  lua_gc(L, LUA_GCCOLLECT);
  lua_pushfstring(L, "%s %s %d %s %d-%d-%d %d %d %d", record.what, record.source, (int)record.srclen, record.name,
                  record.linedefined, record.currentline, record.lastlinedefined, record.nups, record.nparams,
                  record.istailcall);
  TEXT(lua_getlocal(L, &record, 2), "b");
  TEXT(lua_getlocal(L, &record, -1), "(vararg)");
  CHECK(!lua_getlocal(L, &record, 50));
  lua_pushstring(L, "changed");
  TEXT(lua_setlocal(L, &record, 1), "a");
  CHECK(!lua_getinfo(L, "?", &record) && !lua_getstack(L, 3, &record) && !lua_getstack(L, -1, &record));
  return lua_gettop(L);
}

static void frames(lua_State *L) {
  OFFER(inspect);
  GIVES("local function f(a, b, ...)\n local t = {inspect()}\n return a, table.unpack(t)\nend\n"
        "local t = {f(1, 2, 3)} return table.unpack(t)",
        "changed C [C] global inspect -1 1 function Lua =test 5 f 1-2-4 1 2 0 2 3");
}

static void suspended_frames(lua_State *L) {
  lua_Debug record;
  RUN("local co = coroutine.create(function(x)\n coroutine.yield()\n end) coroutine.resume(co, 'held') return co");
  lua_State *thread = lua_tothread(L, 1);
  CHECK(lua_getstack(thread, 1, &record) && lua_getinfo(thread, "l", &record) && record.currentline == 2);
  TEXT(lua_getlocal(thread, &record, 1), "x");
  STACK(thread, "held");
  luaL_traceback(L, thread, "why", 0);
  TEXT(lua_tostring(L, -1), "why\nstack traceback:\n\t[C]: in function 'coroutine.yield'\n\ttest:2: in function <test:1>");
}

static void functions_and_upvalues(lua_State *L) {
  lua_Debug record;
  RUN("local a, b = 1, 2 return function(p)\n return a\nend, function() return b end");
  lua_pushvalue(L, 1);
  TEXT(lua_getlocal(L, NULL, 1), "p");
  CHECK(!lua_getlocal(L, NULL, 2) && lua_getinfo(L, ">SL", &record) && lua_gettop(L) == 3);
  CHECK(lua_rawgeti(L, 3, 1) == LUA_TNIL && lua_rawgeti(L, 3, 2) == LUA_TBOOLEAN);
  lua_settop(L, 2);
  lua_pushinteger(L, 20);
  TEXT(lua_setupvalue(L, -2, 1), "b");
  CHECK(!lua_getupvalue(L, 1, 2) && !lua_upvalueid(L, 1, 2) && lua_upvalueid(L, 1, 1) != lua_upvalueid(L, 2, 1));
  lua_upvaluejoin(L, 1, 1, 2, 1);
  CHECK(lua_upvalueid(L, 1, 1) == lua_upvalueid(L, 2, 1));
  TEXT(lua_getupvalue(L, 1, 1), "a");
  lua_pushcclosure(L, inspect, 1);
  TEXT(lua_getupvalue(L, 3, 1), "");
  STACK(L, "function function function 20");
}

static char events[200];

static void note(lua_State *L, lua_Debug *record) {
  char *end = events + strlen(events);
  if (record->event == LUA_HOOKLINE) {
    sprintf(end, "%d ", record->currentline);
  } else {
    lua_getinfo(L, "Sr", record);
    sprintf(end, "%c:%s:%d ", "crlnt"[record->event], record->what, record->ntransfer);
  }
}

static void hook_events(lua_State *L) {
  luaL_loadstring(L, "local function f(x)\n return math.abs(x), 2\n end\n return f(1)");
  CHECK(!lua_gethook(L));
  lua_sethook(L, note, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 9);
  CHECK(lua_gethook(L) == note && lua_gethookmask(L) == 7 && lua_gethookcount(L) == 9);
  lua_call(L, 0, 0);
  TEXT(events, "c:main:0 3 4 t:Lua:1 2 c:C:1 r:C:1 r:Lua:2 ");
  CHECK(lua_gethook(lua_newthread(L)) == note);
  lua_sethook(L, NULL, LUA_MASKCALL, 0);
  CHECK(!lua_gethook(L) && lua_gethookmask(L) == 0);
}

static void a_script_hook_can_be_put_back(lua_State *L) {
  RUN("lines = 0 debug.sethook(function() lines = lines + 1 end, 'l')");
  lua_Hook hook = lua_gethook(L);
  lua_sethook(L, NULL, 0, 0);
  RUN("lines = 0");
  lua_sethook(L, hook, LUA_MASKLINE, 0);
  GIVES("local x\n return lines", "2");
}

static void pass_on(lua_State *L, lua_Debug *record) { lua_getglobal(L, "watch"), lua_call(L, 0, 0); }

static void a_hook_that_calls_lua(lua_State *L) {
  RUN("function watch() seen = debug.getinfo(1).namewhat .. debug.getinfo(2).what end");
  lua_sethook(L, pass_on, LUA_MASKLINE, 0);
  GIVES("return seen", "hookmain");
}

static void a_record_is_read_through_another_thread(lua_State *L) {
  lua_Debug record;
  RUN("local co = coroutine.create(function(kept)\n coroutine.yield()\n return kept end) coroutine.resume(co, 7) return co");
  lua_State *thread = lua_tothread(L, 1);
  CHECK(lua_getstack(thread, 1, &record));
  lua_Debug copy = record;
  CHECK(lua_getinfo(L, "lf", &copy) && copy.currentline == 2);
  TEXT(lua_getlocal(L, &copy, 1), "kept");
  lua_pushinteger(L, 8);
  TEXT(lua_setlocal(L, &copy, 1), "kept");
  CHECK(lua_gettop(thread) == 0);
  lua_setglobal(L, "before");
  CHECK(lua_isfunction(L, 2));
  lua_pop(L, 1);
  lua_setglobal(L, "co");
  GIVES("return before, coroutine.resume(co)", "7 true 8");
}

static void give_way(lua_State *L, lua_Debug *record) {
  if (lua_isyieldable(L)) lua_yield(L, 0);
}

static void a_hook_that_yields(lua_State *L) {
  int results, slices = 0;
  lua_State *thread = lua_newthread(L);
  lua_sethook(thread, give_way, LUA_MASKCOUNT, 100);
  luaL_loadstring(thread, "local n = 0 for i = 1, 1000 do n = n + i end "
                          "string.gsub('x', 'x', function() for i = 1, 1000 do n = n + 1 end end) return n");
  while (lua_resume(thread, L, 0, &results) == LUA_YIELD) slices++, CHECK(results == 0);
  CHECK(slices >= 10);
  STACK(thread, "501500");
}

static lua_State *watched;
static void stop(lua_State *L, lua_Debug *record) { lua_sethook(L, NULL, 0, 0), luaL_error(L, "stopped"); }
static void on_alarm(int number) { lua_sethook(watched, stop, LUA_MASKCOUNT, 1); }

static void a_signal_handler_stops_a_loop(lua_State *L) {
  struct itimerval soon = {{0, 0}, {0, 20000}};
  watched = L;
  luaL_loadstring(L, "while true do end");
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &soon, NULL);
  CHECK(lua_pcall(L, 0, 0, 0) == LUA_ERRRUN);
  STACK(L, "stopped");
}

CASES(frames, suspended_frames, functions_and_upvalues, hook_events, a_script_hook_can_be_put_back,
      a_hook_that_calls_lua, a_record_is_read_through_another_thread, a_hook_that_yields,
      a_signal_handler_stops_a_loop)
