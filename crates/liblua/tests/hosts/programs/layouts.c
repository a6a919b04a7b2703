/* What code that was compiled against the reference's headers has built in, on a 64-bit system. */

#include "check.h"

#define AT(type, field, offset) _Static_assert(offsetof(type, field) == offset, #field)

AT(lua_Debug, name, 8);
AT(lua_Debug, srclen, 40);
AT(lua_Debug, currentline, 48);
AT(lua_Debug, nups, 60);
AT(lua_Debug, ftransfer, 64);
AT(lua_Debug, short_src, 68);
AT(lua_Debug, i_ci, 128);
AT(luaL_Buffer, size, 8);
AT(luaL_Buffer, n, 16);
AT(luaL_Buffer, L, 24);
AT(luaL_Buffer, init, 32);
AT(luaL_Stream, closef, 8);
_Static_assert(sizeof(lua_Debug) == 136 && sizeof(luaL_Buffer) == 1056, "structures");
_Static_assert(LUA_REGISTRYINDEX == -1001000 && LUA_EXTRASPACE == 8 && LUAL_NUMSIZES == 136, "constants");

int main(void) { return 0; }
