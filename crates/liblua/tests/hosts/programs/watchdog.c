/* Hooks that are set by another system thread, and by a signal handler, while Lua code runs. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "lauxlib.h"
#include "lualib.h"

static lua_State *target;
static atomic_int spinning, finished;

static void stop(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_sethook(L, NULL, 0, 0);
  luaL_error(L, "stopped");
}

static void ignore(lua_State *L, lua_Debug *record) { (void)L, (void)record; }

static int announce(lua_State *L) {
  (void)L;
  spinning = 1;
  return 0;
}

static void on_signal(int number) {
  (void)number;
  lua_sethook(target, stop, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

/* Once the script is in its loop, stops it with a period, or with no period by a signal. */
static void *watch(void *period) {
  while (!spinning) usleep(100);
  usleep(3000);
  if (*(int *)period > 0) lua_sethook(target, stop, LUA_MASKCOUNT, *(int *)period);
  else kill(getpid(), SIGUSR1);
  return NULL;
}

static void *keep_changing(void *unused) {
  static const int masks[] = {LUA_MASKCOUNT, 0, LUA_MASKLINE, LUA_MASKCALL | LUA_MASKRET, 0};
  for (int turn = 0; !finished; turn++) {
    lua_sethook(target, ignore, masks[turn % 5], turn % 2 ? 1 : 5000);
    usleep(20);
  }
  return unused;
}

int main(void) {
  static const char *const endless[] = {
      "announce() while true do end",
      "announce() local function f() return f() end f()",
      "announce() local step = coroutine.wrap(function() while true do coroutine.yield() end end) while true do step() end",
  };
  lua_State *L = target = luaL_newstate();
  pthread_t other;
  luaL_openlibs(L);
  lua_register(L, "announce", announce);
  for (int script = 0; script < 3; script++) {
    int periods[] = {0, 1, 10000};
    for (int way = 0; way < 3; way++) {
      spinning = 0;
      signal(SIGUSR1, on_signal);
      assert(pthread_create(&other, NULL, watch, &periods[way]) == 0);
      assert(luaL_dostring(L, endless[script]) && strstr(lua_tostring(L, -1), "stopped"));
      pthread_join(other, NULL);
      assert(lua_gethook(L) == NULL);
    }
  }

  assert(pthread_create(&other, NULL, keep_changing, NULL) == 0);
  assert(!luaL_dostring(L, "local function add(a, b) return a + b end local sum = 0\n"
                           "for i = 1, 300000 do sum = add(sum, math.abs(i)) end return sum"));
  finished = 1;
  pthread_join(other, NULL);
  assert(lua_tointeger(L, -1) == 45000150000);
  lua_close(L);
  return 0;
}
