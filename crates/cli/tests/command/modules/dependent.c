/* A module that needs a symbol of sample.c. */

#include "lua.h"

int sample_shared_number(void);

int luaopen_dependent(lua_State *L) { return lua_pushinteger(L, sample_shared_number()), 1; }
