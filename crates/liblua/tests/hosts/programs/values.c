/* The stack, and values on their way in and out. */

#include "check.h"

static void count_to(lua_State *L, int last) {
  for (int number = 1; number <= last; number++) lua_pushinteger(L, number);
}

static void rearranging(lua_State *L) {
  count_to(L, 5);
  CHECK(lua_absindex(L, -2) == 4 && lua_absindex(L, 9) == 9 && lua_absindex(L, LUA_REGISTRYINDEX) == LUA_REGISTRYINDEX);
  lua_rotate(L, 2, 2);
  STACK(L, "1 4 5 2 3");
  count_to(L, 5);
  lua_rotate(L, -5, -3);
  lua_rotate(L, 1, 0);
  lua_rotate(L, 1, 5);
  STACK(L, "4 5 1 2 3");
  count_to(L, 5);
  lua_insert(L, 1);
  lua_remove(L, -3);
  lua_replace(L, 2);
  lua_pushvalue(L, -3);
  lua_copy(L, 2, 3);
  lua_settop(L, 6);
  STACK(L, "5 4 4 5 nil nil");
}

static void a_big_frame(lua_State *L) {
  CHECK(lua_checkstack(L, 100000) && !lua_checkstack(L, 1000001));
  lua_gc(L, LUA_GCCOLLECT);
  count_to(L, 100000);
  CHECK(lua_gettop(L) == 100000 && lua_tointeger(L, 77777) == 77777);
}

static void types(lua_State *L) {
  RUN("return nil, false, 1, 1.5, '0x10', {}, print, function() end, io.stdout, coroutine.create(print)");
  lua_pushlightuserdata(L, &L);
  const char *names[] = {"nil",      "boolean",  "number",   "number", "string",   "table",
                         "function", "function", "userdata", "thread", "userdata", "no value"};
  for (int index = 1; index <= 12; index++) {
    TEXT(lua_typename(L, lua_type(L, index)), names[index - 1]);
    CHECK(lua_isnumber(L, index) == (index >= 3 && index <= 5) && lua_isstring(L, index) == lua_isnumber(L, index));
    CHECK(lua_isinteger(L, index) == (index == 3) && lua_iscfunction(L, index) == (index == 7));
    CHECK(lua_isuserdata(L, index) == (index == 9 || index == 11));
    CHECK((lua_touserdata(L, index) != NULL) == lua_isuserdata(L, index));
    CHECK(lua_toboolean(L, index) == (index > 2 && index < 12) && (lua_tothread(L, index) != NULL) == (index == 10));
    CHECK((lua_topointer(L, index) != NULL) == (index > 4 && index < 12));
  }
  CHECK(lua_islightuserdata(L, 11) && lua_touserdata(L, 11) == &L && lua_topointer(L, 9) == lua_touserdata(L, 9));
  CHECK(lua_pushthread(L) == 1 && lua_tothread(L, -1) == L && lua_pushthread(lua_tothread(L, 10)) == 0);
}

static void numbers(lua_State *L) {
  int succeeded;
  RUN("return 3.0, 3.5, ' 0x10 ', 'x', 7");
  CHECK(lua_tointegerx(L, 1, &succeeded) == 3 && succeeded);
  CHECK(lua_tointegerx(L, 2, &succeeded) == 0 && !succeeded);
  CHECK(lua_tointegerx(L, 5, &succeeded) == 7 && succeeded);
  CHECK(lua_tonumberx(L, 4, &succeeded) == 0 && !succeeded);
  CHECK(lua_tonumberx(L, 3, &succeeded) == 16 && succeeded && lua_tonumber(L, 5) == 7);
  lua_settop(L, 0);
  CHECK(lua_stringtonumber(L, "1e2") == 4 && lua_stringtonumber(L, "12") == 3 && lua_stringtonumber(L, "1x") == 0);
  lua_pushnumber(L, -0.5);
  lua_pushinteger(L, LUA_MININTEGER);
  lua_pushboolean(L, 2);
  lua_pushnil(L);
  STACK(L, "100.0 12 -0.5 -9223372036854775808 true nil");
}

static void strings_stay_in_place(lua_State *L) {
  size_t length = 9;
  char source[] = "a\0b";
  const char *kept = lua_pushlstring(L, source, 3);
  source[0] = 'z';
  lua_pushinteger(L, 42);
  const char *digits = lua_tolstring(L, 2, &length);
  CHECK(length == 2 && lua_type(L, 2) == LUA_TSTRING && lua_rawlen(L, 1) == 3);
  RUN("local function deep(n) return n > 0 and deep(n - 1) .. n or '' end deep(300) collectgarbage()");
  CHECK(memcmp(kept, "a\0b", 4) == 0 && kept == lua_tostring(L, 1));
  TEXT(digits, "42");
  CHECK(lua_pushstring(L, NULL) == NULL && lua_tolstring(L, 3, &length) == NULL && length == 0);
  TEXT(lua_pushlstring(L, NULL, 0), "");
}

static const char *through_a_list(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  return text;
}

static int bad_directive(lua_State *L) { return lua_pushfstring(L, "%q") != NULL; }

static void formatting(lua_State *L) {
  const char *(*formatters[])(lua_State *, const char *, ...) = {lua_pushfstring, through_a_list};
  for (int number = 0; number < 2; number++) {
    TEXT(formatters[number](L, "%s|%s|%d|%I|%c|%U|%p|%%", "a", NULL, -7, (lua_Integer)1 << 40, 'x', 0x20ACL, (void *)16),
         "a|(null)|-7|1099511627776|x|\xe2\x82\xac|0x10|%");
    /* More of each kind than there are registers for. */
    TEXT(formatters[number](L, "%f %d %f %d %f %d %f %d %f %d %f %d %f %d %f %d %f %d %f", 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4,
                            4.5, 5, 5.5, 6, 6.5, 7, 7.5, 8, 8.5, 9, 10.0),
         "0.5 1 1.5 2 2.5 3 3.5 4 4.5 5 5.5 6 6.5 7 7.5 8 8.5 9 10.0");
  }
  lua_settop(L, 0);
  OFFER(bad_directive);
  GIVES("return pcall(bad_directive)", "false invalid option '%q' to 'lua_pushfstring'");
}

static void operators(lua_State *L) {
  for (int operation = LUA_OPADD; operation <= LUA_OPBNOT; operation++) {
    lua_pushinteger(L, 7);
    if (operation < LUA_OPUNM) lua_pushinteger(L, 2);
    lua_arith(L, operation);
  }
  STACK(L, "9 5 14 1 49.0 3.5 3 2 7 5 28 1 -7 -8");
  RUN("local function always(answer) return function() return answer end end "
      "local meta = {__eq = always(1), __lt = always(nil), __len = always('long'), __concat = always('joined')} "
      "return setmetatable({1}, meta), setmetatable({}, meta), 1, 1.0");
  CHECK(lua_compare(L, 1, -3, LUA_OPEQ) && !lua_rawequal(L, 1, 2) && !lua_compare(L, 1, 2, LUA_OPLT));
  CHECK(lua_rawequal(L, 3, 4) && lua_compare(L, 3, 4, LUA_OPLE) && lua_rawlen(L, 1) == 1);
  CHECK(!lua_rawequal(L, 5, 6) && !lua_compare(L, 5, 6, LUA_OPEQ));
  lua_concat(L, 2);
  lua_len(L, 1);
  lua_concat(L, 0);
  lua_concat(L, 1);
  lua_pushvalue(L, 1);
  lua_concat(L, 2);
  STACK(L, "table table 11.0 long joined");
}

static int counter(lua_State *L) {
  CHECK(lua_isnone(L, lua_upvalueindex(3)));
  lua_pushinteger(L, lua_tointeger(L, lua_upvalueindex(1)) + lua_tointeger(L, lua_upvalueindex(2)));
  lua_copy(L, -1, lua_upvalueindex(1));
  return 1;
}

static void c_functions(lua_State *L) {
  lua_pushinteger(L, 10);
  lua_pushinteger(L, 3);
  lua_pushcclosure(L, counter, 2);
  CHECK(lua_gettop(L) == 1 && lua_tocfunction(L, 1) == counter);
  lua_setglobal(L, "count");
  GIVES("return count(), count()", "13 16");
  lua_pushcfunction(L, counter);
  lua_gc(L, LUA_GCCOLLECT);
  lua_pushcfunction(L, counter);
  CHECK(lua_rawequal(L, 1, 2));
}

static lua_CFunction borrowed;
static int call_borrowed(lua_State *L) { return borrowed(L); }

static void built_in_functions_have_addresses(lua_State *L) {
  RUN("return string.rep, string.upper, function() end");
  borrowed = lua_tocfunction(L, 1);
  CHECK(borrowed && borrowed == lua_tocfunction(L, 1) && borrowed != lua_tocfunction(L, 2) && !lua_tocfunction(L, 3));
  lua_pushcfunction(L, borrowed);
  CHECK(lua_rawequal(L, 1, -1));
  lua_settop(L, 0);
  OFFER(call_borrowed);
  GIVES("return call_borrowed('ab', 2)", "abab");
}

CASES(rearranging, a_big_frame, types, numbers, strings_stay_in_place, formatting, operators, c_functions,
      built_in_functions_have_addresses)
