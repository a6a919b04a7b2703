/* A module that puts an allocator of its own in front of the state's, to refuse large blocks. */

#include "lauxlib.h"

static lua_Alloc original;

static void *refuse_large(void *data, void *block, size_t old_size, size_t size) {
  return size > 8 << 20 ? NULL : original(data, block, old_size, size);
}

static int restore(lua_State *L) {
  void *data;
  lua_getallocf(L, &data);
  lua_setallocf(L, original, data);
  return 0;
}

int luaopen_allocator(lua_State *L) {
  void *data;
  original = lua_getallocf(L, &data);
  lua_setallocf(L, refuse_large, data);
  lua_pushcfunction(L, restore);
  return 1;
}
