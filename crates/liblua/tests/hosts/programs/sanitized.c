/* Correct C code stays clean under a sanitizer, when errors and yields have left its frames. */

#include "check.h"

static int leave(lua_State *L) {
  char name[64];
  snprintf(name, sizeof name, "%s", "a frame with an array");
  lua_pushstring(L, name);
  return lua_isyieldable(L) ? lua_yield(L, 1) : lua_error(L);
}

/* Its frame covers the place where the other's was. */
static int fill(lua_State *L) {
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  for (int count = 0; count < 1000; count++) luaL_addchar(&buffer, 'x');
  luaL_pushresult(&buffer);
  return 1;
}

/* It is never closed, and all that it holds is still reachable at the end. */
static lua_State *L;

int main(void) {
  L = luaL_newstate();
  luaL_openlibs(L);
  OFFER(leave), OFFER(fill);
  *(void **)lua_newuserdatauv(L, sizeof(void *), 0) = malloc(100);
  lua_setglobal(L, "holder");
  GIVES("for i = 1, 10 do pcall(leave) fill() coroutine.wrap(leave)() end return #fill()", "1000");
  /* ThreadSanitizer would remember each frame that it had not seen go, until it had no room for more. */
  GIVES("for i = 1, 3e5 do pcall(leave) end return #fill()", "1000");
  return 0;
}
