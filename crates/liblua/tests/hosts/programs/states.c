/* States: their allocators, collectors, warnings, panics and libraries, and several at once. */

#include <pthread.h>
#include <setjmp.h>

#include "check.h"

struct Account {
  size_t used, limit;
};

/* Keeps each block's size in front of it, which also leaves blocks aligned to only 8 bytes. */
static void *counting(void *data, void *block, size_t old_size, size_t new_size) {
  struct Account *account = data;
  size_t *start = block ? (size_t *)block - 1 : NULL, before = block ? *start : 0;
  CHECK(!block || before == old_size);
  if (new_size > before && account->used + new_size - before > account->limit) return NULL;
  account->used += new_size - before;
  if (new_size == 0) return free(start), NULL;
  start = realloc(start, sizeof(size_t) + new_size);
  *start = new_size;
  return start + 1;
}

static int open_libraries(lua_State *L) { return luaL_openlibs(L), 0; }

static int hoard(lua_State *L) { return lua_newuserdata(L, 64 << 20), 0; }

static void an_allocator_counts_and_refuses(lua_State *unused) {
  struct Account account = {0, 0};
  CHECK(!lua_newstate(counting, &account) && account.used == 0);
  account.limit = 2 << 20;
  lua_State *L = lua_newstate(counting, &account);
  void *data;
  CHECK(lua_getallocf(L, &data) == counting && data == &account && account.used > 0);
  luaL_openlibs(L);
  lua_pushcfunction(L, hoard);
  CHECK(lua_pcall(L, 0, 0, 0) == LUA_ERRMEM);
  luaL_loadstring(L, "local list, piece = nil, ('x'):rep(1000) while true do list = {list, piece .. 1} end");
  CHECK(lua_pcall(L, 0, 0, 0) == LUA_ERRMEM);
  STACK(L, "not enough memory not enough memory");
  GIVES("for i = 1, 100 do local garbage = ('x'):rep(100000) .. i end return 'recovered'", "recovered");
  lua_close(L);
  CHECK(account.used == 0);
}

static void an_allocator_sees_all_that_a_script_can_make_grow(lua_State *unused) {
  struct Account account = {0, 2 << 20};
  lua_State *L = lua_newstate(counting, &account);
  luaL_openlibs(L);
  GIVES("return select(2, pcall(string.gsub, ('x'):rep(100), '.', ('y'):rep(1e5)))", "not enough memory");
  GIVES("local kept = {} for i = 1, 100 do kept[i] = load(('x = y + z '):rep(5000)) if not kept[i] then return i < 50 end end",
        "true");
  lua_close(L);
  CHECK(account.used == 0);
}

static void a_small_cap_is_enough_or_gives_an_error(lua_State *unused) {
  for (size_t kilobytes = 64; kilobytes <= 384; kilobytes += 16) {
    struct Account account = {0, kilobytes << 10};
    lua_State *L = lua_newstate(counting, &account);
    CHECK(L || kilobytes < 128);
    if (!L) continue;
    int status = luaL_loadstring(L, "local n = 0 for i = 1, 1e4 do n = n + #{i, tostring(i)} end");
    lua_pushcfunction(L, open_libraries);
    if (status == LUA_OK) status = lua_pcall(L, 0, 0, 0);
    if (status == LUA_OK) status = lua_pcall(L, 0, 0, 0);
    CHECK(status == LUA_OK || (status == LUA_ERRMEM && kilobytes < 128));
    lua_close(L);
    CHECK(account.used == 0);
  }
}

static lua_Alloc original;
static size_t largest;

static void *watching(void *data, void *block, size_t old_size, size_t new_size) {
  if (new_size > largest) largest = new_size;
  return original(data, block, old_size, new_size);
}

static void an_allocator_can_be_borrowed_and_wrapped(lua_State *L) {
  void *data;
  original = lua_getallocf(L, &data);
  char *block = original(data, strcpy(original(data, NULL, 0, 5), "kept"), 5, 100000);
  TEXT(block, "kept");
  CHECK(!original(data, block, 100000, 0));
  RUN("before = ('x'):rep(500000)");
  lua_setallocf(L, watching, data);
  RUN("before = nil after = ('x'):rep(3000000) collectgarbage()");
  CHECK(largest >= 3000000 && lua_getallocf(L, NULL) == watching);
}

static void the_collector(lua_State *L) {
  CHECK(lua_gc(L, LUA_GCISRUNNING) && lua_gc(L, LUA_GCSTOP) == 0 && !lua_gc(L, LUA_GCISRUNNING));
  int before = lua_gc(L, LUA_GCCOUNT);
  lua_newuserdata(L, 1 << 20);
  lua_pop(L, 1);
  CHECK(lua_gc(L, LUA_GCCOUNT) >= before + 1024 && lua_gc(L, LUA_GCCOUNTB) < 1024);
  CHECK(lua_gc(L, LUA_GCRESTART) == 0 && lua_gc(L, LUA_GCCOLLECT) == 0 && lua_gc(L, LUA_GCCOUNT) < before + 1024);
  lua_gc(L, LUA_GCGEN, 0, 0);
  CHECK(lua_gc(L, LUA_GCINC, 160, 400, 0) == LUA_GCGEN && lua_gc(L, LUA_GCINC, 0, 0, 0) == LUA_GCINC);
  CHECK(lua_gc(L, LUA_GCSETPAUSE, 200) == 160 && lua_gc(L, LUA_GCSETSTEPMUL, 100) == 400 && lua_gc(L, 99) == -1);
  while (!lua_gc(L, LUA_GCSTEP, 10)) continue;
}

static void garbage_made_in_c_is_collected(lua_State *L) {
  lua_gc(L, LUA_GCINC, 0, 0, 0);
  for (int round = 0; round < 3000; round++) lua_newuserdata(L, 10000), lua_pushfstring(L, "%d", round), lua_pop(L, 2);
  CHECK(lua_gc(L, LUA_GCCOUNT) < 10000);
}

static void collect_warning(void *data, const char *piece, int more) { strcat(strcat(data, piece), more ? "" : "."); }

static void warnings(lua_State *L) {
  char log[100] = "";
  lua_setwarnf(L, collect_warning, log);
  lua_warning(L, "from ", 1);
  lua_warning(L, "C", 0);
  RUN("warn('from ', 'Lua') setmetatable({}, {__gc = function() error('late', 0) end}) collectgarbage()");
  lua_setwarnf(L, NULL, NULL);
  lua_warning(L, "unheard", 0);
  TEXT(log, "from C.from Lua.error in __gc (late).");
}

static void raise_warning(void *data, const char *piece, int more) { luaL_error(data, "warned: %s", piece); }

static void a_warning_function_may_raise_an_error(lua_State *L) {
  lua_setwarnf(L, raise_warning, L);
  GIVES("return pcall(warn, 'careful')", "false warned: careful");
}

static jmp_buf escape;
static int panic(lua_State *L) { longjmp(escape, 1); }

static void a_panic_function_may_jump_away(lua_State *L) {
  CHECK(lua_atpanic(L, panic) != NULL && lua_atpanic(L, panic) == panic);
  if (!setjmp(escape)) {
    RUN("return error, 'unprotected'");
    lua_call(L, 1, 0);
    fail(__LINE__, "a panic", "a return");
  }
  TEXT(lua_tostring(L, -1), "unprotected");
}

static void libraries_one_at_a_time(lua_State *unused) {
  static const luaL_Reg libraries[] = {
      {LUA_GNAME, luaopen_base},        {LUA_COLIBNAME, luaopen_coroutine}, {LUA_DBLIBNAME, luaopen_debug},
      {LUA_IOLIBNAME, luaopen_io},      {LUA_MATHLIBNAME, luaopen_math},    {LUA_OSLIBNAME, luaopen_os},
      {LUA_STRLIBNAME, luaopen_string}, {LUA_TABLIBNAME, luaopen_table},    {LUA_LOADLIBNAME, luaopen_package},
      {LUA_UTF8LIBNAME, luaopen_utf8}};
  lua_State *L = luaL_newstate();
  for (int number = 0; number < 10; number++) {
    CHECK(lua_getglobal(L, libraries[number].name) == LUA_TNIL);
    luaL_requiref(L, libraries[number].name, libraries[number].func, 1);
    lua_pop(L, 2);
  }
  GIVES("return type(coroutine.wrap), debug.getinfo(1).what, io.type(io.stdin), math.abs(-1), os.date('!%Y', 0), "
        "('a'):upper(), table.concat{1, 2}, require'utf8'.len'ab'",
        "function main file 1 1970 A 12 2");
  CHECK(lua_version(L) == LUA_VERSION_NUM && lua_setcstacklimit(L, 1000) == 200 && strstr(lua_ident, LUA_VERSION));
  lua_close(L);
}

static int throw(lua_State *L) { return lua_error(L); }

static void *work(void *unused) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  OFFER(throw);
  GIVES("local n = 0 for i = 1, 500 do n = n + #select(2, pcall(throw, {i})) end return n", "500");
  lua_close(L);
  return NULL;
}

static void states_on_several_threads(lua_State *unused) {
  pthread_t threads[4];
  for (int number = 0; number < 4; number++) CHECK(pthread_create(&threads[number], NULL, work, NULL) == 0);
  for (int number = 0; number < 4; number++) CHECK(pthread_join(threads[number], NULL) == 0);
}

CASES(an_allocator_counts_and_refuses, an_allocator_sees_all_that_a_script_can_make_grow,
      a_small_cap_is_enough_or_gives_an_error, an_allocator_can_be_borrowed_and_wrapped, the_collector,
      garbage_made_in_c_is_collected, warnings, a_warning_function_may_raise_an_error,
      a_panic_function_may_jump_away, libraries_one_at_a_time,
      states_on_several_threads)
