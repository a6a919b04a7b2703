/* Raises an error that nothing catches. */

#include "lauxlib.h"

int main(void) { return luaL_error(luaL_newstate(), "no %s", "handler"); }
