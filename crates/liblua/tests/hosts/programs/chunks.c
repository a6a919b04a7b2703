/* Chunks that come from a stream. */

#include "check.h"

typedef struct {
  char bytes[4096];
  size_t length, position;
} Stream;

static int write_piece(lua_State *L, const void *piece, size_t size, void *data) {
  Stream *stream = data;
  memcpy(stream->bytes + stream->length, piece, size);
  stream->length += size;
  return 0;
}

static const char *read_byte(lua_State *L, void *data, size_t *size) {
  Stream *stream = data;
  *size = 1;
  return stream->position < stream->length ? stream->bytes + stream->position++ : NULL;
}

static void a_binary_chunk_ends_where_the_next_starts(lua_State *L) {
  Stream stream = {0};
  size_t ends[2];
  for (int strip = 0; strip < 2; strip++) {
    CHECK(luaL_loadstring(L, strip ? "return 2.5" : "local a = 'one' return (function() return a end)()") == LUA_OK);
    CHECK(lua_dump(L, write_piece, &stream, strip) == 0);
    ends[strip] = stream.length;
    lua_pop(L, 1);
  }
  write_piece(L, "return 3", 8, &stream);
  for (int number = 0; number < 3; number++) {
    CHECK(lua_load(L, read_byte, &stream, "=stream", NULL) == LUA_OK);
    CHECK(stream.position == (number < 2 ? ends[number] : stream.length));
    lua_call(L, 0, 1);
  }
  STACK(L, "one 2.5 3");

  stream.position = 0;
  stream.length = ends[0] - 1;
  CHECK(lua_load(L, read_byte, &stream, "=stream", NULL) == LUA_ERRSYNTAX);
  STACK(L, "stream: bad binary format (truncated chunk)");
}

static const char *fail_after_signature(lua_State *L, void *data, size_t *size) {
  CHECK(!lua_isyieldable(L));
  if ((*(int *)data)++ > 0) luaL_error(L, "unreadable");
  *size = 4;
  return LUA_SIGNATURE;
}

static int load_badly(lua_State *L) {
  int calls = 0;
  CHECK(lua_load(L, fail_after_signature, &calls, "=stream", NULL) == LUA_ERRRUN && calls == 2);
  return 1;
}

static void a_reader_can_fail_and_cannot_yield(lua_State *L) {
  OFFER(load_badly);
  GIVES("return coroutine.wrap(load_badly)():match('unreadable')", "unreadable");
}

CASES(a_binary_chunk_ends_where_the_next_starts, a_reader_can_fail_and_cannot_yield)
