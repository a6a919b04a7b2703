/*
 * A C program that answers each line of its input through a Lua script, and picks up edits to the script as it runs.
 *
 *   cc host.c $(pkg-config --cflags --libs perilune) -o host
 *   ./host respond.lua
 *
 * The script returns a function, which is called with a line and with a table that outlives reloads. If an edit
 * breaks the script, the last version that worked stays in use.
 */

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

/* What the host keeps at the bottom of the stack. */
enum { TRACEBACK = 1, MEMORY, RESPOND };

static int traceback(lua_State *L) {
  luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
  return 1;
}

/* Editors save in place or by renaming, and may do so twice within the clock's resolution. */
static int has_changed(const char *path, struct stat *seen) {
  struct stat now, before = *seen;
  if (stat(path, &now) != 0) return 0;
  *seen = now;
  return now.st_ino != before.st_ino || now.st_size != before.st_size || now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != before.st_mtim.tv_nsec;
}

/* Returns whether the script has given a new function. */
static int reload(lua_State *L, const char *path) {
  int ran = luaL_loadfile(L, path) == LUA_OK && lua_pcall(L, 0, 1, TRACEBACK) == LUA_OK;
  if (ran && lua_isfunction(L, -1)) {
    lua_replace(L, RESPOND);
    return 1;
  }
  fprintf(stderr, "%s\n", ran ? "the script must return a function" : lua_tostring(L, -1));
  lua_pop(L, 1);
  return 0;
}

static void answer(lua_State *L, const char *line) {
  lua_pushvalue(L, RESPOND);
  lua_pushlstring(L, line, strcspn(line, "\r\n"));
  lua_pushvalue(L, MEMORY);
  FILE *stream = lua_pcall(L, 2, 1, TRACEBACK) == LUA_OK ? stdout : stderr;
  fprintf(stream, "%s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "");
  fflush(stream);
  lua_pop(L, 1);
}

int main(int count, char **arguments) {
  if (count != 2) {
    fprintf(stderr, "usage: %s SCRIPT\n", arguments[0]);
    return EXIT_FAILURE;
  }
  const char *path = arguments[1];
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  lua_pushcfunction(L, traceback);
  lua_newtable(L);
  lua_pushnil(L);

  struct stat seen = {0};
  has_changed(path, &seen);
  int started = reload(L, path);
  char *line = NULL;
  size_t capacity = 0;
  while (started && getline(&line, &capacity, stdin) != -1) {
    if (has_changed(path, &seen) && reload(L, path)) fprintf(stderr, "reloaded %s\n", path);
    answer(L, line);
  }
  free(line);
  lua_close(L);
  return started ? EXIT_SUCCESS : EXIT_FAILURE;
}
