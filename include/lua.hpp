// All of the C interface, under the name that C++ programs include.

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
