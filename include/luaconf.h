/* How Perilune's Lua 5.4 is configured. The library is built with these values, so none is a choice. */

#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define LUA_API extern
#define LUALIB_API LUA_API
#define LUAMOD_API LUA_API

/* Numbers are 64-bit integers and doubles. */

#define LUA_INT_INT 1
#define LUA_INT_LONG 2
#define LUA_INT_LONGLONG 3
#define LUA_INT_TYPE LUA_INT_LONGLONG

#define LUA_FLOAT_FLOAT 1
#define LUA_FLOAT_DOUBLE 2
#define LUA_FLOAT_LONGDOUBLE 3
#define LUA_FLOAT_TYPE LUA_FLOAT_DOUBLE

#define LUA_INTEGER long long
#define LUA_UNSIGNED unsigned long long
#define LUA_MININTEGER LLONG_MIN
#define LUA_MAXINTEGER LLONG_MAX
#define LUA_MAXUNSIGNED ULLONG_MAX
#define LUA_NUMBER double
#define LUA_KCONTEXT intptr_t

/* For printf: the formats, and the types to cast the arguments to. */
#define LUA_INTEGER_FRMLEN "ll"
#define LUA_INTEGER_FMT "%lld"
#define LUAI_UACINT LUA_INTEGER
#define LUA_NUMBER_FRMLEN ""
#define LUA_NUMBER_FMT "%.14g"
#define LUAI_UACNUMBER LUA_NUMBER

/* Stores a float that has an integral value in *result, and is true, if it is within the integers' range. */
#define lua_numbertointeger(number, result) \
  ((number) >= -9223372036854775808.0 && (number) < 9223372036854775808.0 && (*(result) = (LUA_INTEGER)(number), 1))

/* Conversions that some modules borrow. The module includes the C header that each needs. */
#define lua_integer2str(text, size, integer) snprintf((text), (size), LUA_INTEGER_FMT, (LUAI_UACINT)(integer))
#define lua_number2str(text, size, number) snprintf((text), (size), LUA_NUMBER_FMT, (LUAI_UACNUMBER)(number))
#define lua_str2number(text, end) strtod((text), (end))
#define lua_getlocaledecpoint() (*localeconv()->decimal_point)
#define l_mathop(function) function
#define l_floor(number) floor(number)

/* The punctuation of package.path and package.cpath. */
#define LUA_DIRSEP "/"
#define LUA_PATH_SEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXEC_DIR "!"

/* Sizes that compiled modules depend on. */
#define LUAI_MAXSTACK 1000000
#define LUA_EXTRASPACE (sizeof(void *))
#define LUA_IDSIZE 60
#define LUAL_BUFFERSIZE 1024

/* Defining LUA_COMPAT_5_3 brings back names that earlier versions had. */
#ifdef LUA_COMPAT_5_3
#define LUA_COMPAT_APIINTCASTS
#define lua_strlen(L, index) lua_rawlen(L, (index))
#define lua_objlen(L, index) lua_rawlen(L, (index))
#define lua_equal(L, left, right) lua_compare(L, (left), (right), LUA_OPEQ)
#define lua_lessthan(L, left, right) lua_compare(L, (left), (right), LUA_OPLT)
#endif

#endif
