// What holds on the C++ library: errors and yields run destructors, and exceptions become errors.

#include <stdexcept>
#include <string>

#include "check.h"

// Lua throws a pointer to this, which C++ can catch only if the type is complete.
struct lua_longjmp {};

static std::string events;

static void expect(int line, const char *expected) {
  compare_texts(line, events.c_str(), expected);
  CHECK(std::uncaught_exceptions() == 0);
  events.clear();
}
#define EVENTS(expected) expect(__LINE__, expected)

struct Guard {
  const char *name;
  ~Guard() { events += name; }
};

// Its destructor does much with the state, as those of bindings' references do.
struct Meddler {
  lua_State *L;
  ~Meddler() {
    lua_State *other = lua_newthread(L);
    luaL_loadstring(other, "coroutine.wrap(function() coroutine.yield() end)() collectgarbage() error('another')");
    events += lua_pcall(other, 0, 0, 0) == LUA_ERRRUN ? "m" : "?";
    lua_pop(L, 1);
  }
};

static int check(lua_State *L) {
  Guard guard{"c"};
  return (int)luaL_checkinteger(L, 1);
}

static int complain(lua_State *L) {
  Guard guard{"e"};
  Meddler meddler{L};
  return luaL_error(L, "code %d", 7);
}

static int give_top(lua_State *, int, lua_KContext) { return 1; }

static int call(lua_State *L) {
  Guard guard{"k"};
  Meddler meddler{L};
  lua_callk(L, lua_gettop(L) - 1, 1, 0, give_top);
  return 1;
}

static int pause(lua_State *L) {
  Guard guard{"y"};
  Meddler meddler{L};
  return lua_yield(L, 1);
}

static int protect(lua_State *L) {
  Guard guard{"p"};
  lua_pcallk(L, 0, 1, 0, 0, give_top);
  return 0;
}

static void errors_run_destructors(lua_State *L) {
  OFFER(check), OFFER(complain), OFFER(call), OFFER(protect);
  GIVES("return (pcall(check))", "false");
  EVENTS("c");
  GIVES("return xpcall(call, function(m) return m .. '!' end, call, complain)", "false code 7!");
  EVENTS("memkmk");
  GIVES("return coroutine.wrap(protect)(complain)", "code 7");
  EVENTS("mep");
  GIVES("local n = 0 for i = 1, 300 do n = n + (pcall(check) and 0 or 1) end return n", "300");
  events.clear();
}

static void yields_run_destructors(lua_State *L) {
  OFFER(call), OFFER(pause);
  GIVES("co = coroutine.wrap(call) return co(call, pause, 'out')", "out");
  EVENTS("mymkmk");
  GIVES("return co('in')", "in");
  EVENTS("");
}

struct Tagged {
  virtual ~Tagged() { events += "~"; }
};
struct Failure : Tagged, std::runtime_error {
  Failure() : std::runtime_error("from C++") {}
};

static int throw_standard(lua_State *) {
  Guard guard{"t"};
  throw Failure();
}
static int throw_number(lua_State *) { throw 42; }

static void exceptions_become_errors(lua_State *L) {
  OFFER(throw_standard), OFFER(throw_number), OFFER(call);
  GIVES("return pcall(throw_standard)", "false from C++");
  EVENTS("t~");
  GIVES("return coroutine.resume(coroutine.create(throw_standard))", "false from C++");
  EVENTS("t~");
  GIVES("return pcall(call, throw_standard)", "false from C++");
  EVENTS("tmk~");
  GIVES("return pcall(throw_number, 'the top value')", "false the top value");
  GIVES("return pcall(throw_number)", "false C++ exception");
}

static void an_exception_reaches_a_handler_beyond_lua(lua_State *L) {
  OFFER(throw_number);
  RUN("return function() local _ <close> = setmetatable({}, { __close = function() closed = true end })\n"
      "  string.gsub('x', 'x', throw_number) end");
  try {
    lua_call(L, 0, 0);
  } catch (int number) {
    events = std::to_string(number);
  }
  EVENTS("42");
  GIVES("return closed", "true");
}

// The usual wrapper of a binding, which lets Lua's own errors pass.
static int translate(lua_State *L) {
  try {
    lua_call(L, 0, 0);
  } catch (lua_longjmp *) {
    events += "passed";
    throw;
  } catch (std::exception &error) {
    return luaL_error(L, "translated %s", error.what());
  }
  return 0;
}

static int swallow(lua_State *L) {
  try {
    lua_call(L, 0, 0);
  } catch (...) {
    if (lua_toboolean(L, 1)) return luaL_error(L, "replaced");
  }
  return lua_pushstring(L, "swallowed"), 1;
}

static void handlers_see_errors(lua_State *L) {
  OFFER(translate), OFFER(swallow), OFFER(throw_standard);
  GIVES("return pcall(translate, function() error('own', 0) end)", "false own");
  EVENTS("passed");
  GIVES("return pcall(translate, throw_standard)", "false translated from C++");
  EVENTS("t~");
  GIVES("return pcall(swallow, false, error)", "true swallowed");
  GIVES("return pcall(swallow, true, error)", "false replaced");
}

CASES(errors_run_destructors, yields_run_destructors, exceptions_become_errors,
      an_exception_reaches_a_handler_beyond_lua, handlers_see_errors)
