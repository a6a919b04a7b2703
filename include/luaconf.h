/* How Perilune's Lua 5.4 is configured. The library is built with these values, so none is a choice. */

#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* What a program that is compiled with -DLUA_USE_LINUX may count on. */
#ifdef LUA_USE_LINUX
#ifndef LUA_USE_POSIX
#define LUA_USE_POSIX
#endif
#ifndef LUA_USE_DLOPEN
#define LUA_USE_DLOPEN
#endif
#endif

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

#define LUA_INT_DEFAULT LUA_INT_TYPE
#define LUA_FLOAT_DEFAULT LUA_FLOAT_TYPE
#define LUA_32BITS 0
#define LUA_C89_NUMBERS 0
#define LUAI_IS32INT 1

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
#define lua_strx2number(text, end) lua_str2number((text), (end))
#define lua_number2strx(L, text, size, format, number) ((void)(L), snprintf((text), (size), (format), (LUAI_UACNUMBER)(number)))
#define lua_pointer2str(text, size, pointer) snprintf((text), (size), "%p", (pointer))
#define l_sprintf(text, size, format, item) snprintf((text), (size), (format), (item))
#define l_floatatt(name) (DBL_##name)
#define lua_getlocaledecpoint() (*localeconv()->decimal_point)
#define l_mathop(function) function
#define l_floor(number) floor(number)

/* The punctuation of package.path and package.cpath. */
#define LUA_DIRSEP "/"
#define LUA_PATH_SEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXEC_DIR "!"

/* What follows this mark in a module's name is no part of the name of its luaopen_ function. */
#define LUA_IGMARK "-"

/* The paths that hold while LUA_PATH and LUA_CPATH are not set. */
#define LUA_VDIR LUA_VERSION_MAJOR "." LUA_VERSION_MINOR
#define LUA_ROOT "/usr/local/"
#define LUA_LDIR LUA_ROOT "share/lua/" LUA_VDIR "/"
#define LUA_CDIR LUA_ROOT "lib/lua/" LUA_VDIR "/"

#ifdef __aarch64__
#define PERILUNE_MULTIARCH "aarch64-linux-gnu"
#else
#define PERILUNE_MULTIARCH "x86_64-linux-gnu"
#endif

#ifndef LUA_PATH_DEFAULT
#define LUA_PATH_DEFAULT                                                         \
  LUA_LDIR "?.lua;" LUA_LDIR "?/init.lua;" LUA_CDIR "?.lua;" LUA_CDIR "?/init.lua;" \
  "/usr/share/lua/" LUA_VDIR "/?.lua;/usr/share/lua/" LUA_VDIR "/?/init.lua;./?.lua;./?/init.lua"
#endif
#ifndef LUA_CPATH_DEFAULT
#define LUA_CPATH_DEFAULT                                              \
  LUA_CDIR "?.so;/usr/lib/" PERILUNE_MULTIARCH "/lua/" LUA_VDIR "/?.so;" \
  "/usr/lib/lua/" LUA_VDIR "/?.so;" LUA_CDIR "loadall.so;./?.so"
#endif

/* Sizes that compiled modules depend on. */
#define LUAI_MAXSTACK 1000000
#define LUA_EXTRASPACE (sizeof(void *))
#define LUA_IDSIZE 60
#define LUAL_BUFFERSIZE 1024

/* The members of a union that is aligned as a userdata's block is. */
#define LUAI_MAXALIGN lua_Number n; double u; void *s; lua_Integer i; long l

/* Hints about branches, which libraries written in the reference's style use. */
#ifdef __GNUC__
#define luai_likely(condition) __builtin_expect(!!(condition), 1)
#define luai_unlikely(condition) __builtin_expect(!!(condition), 0)
#else
#define luai_likely(condition) (condition)
#define luai_unlikely(condition) (condition)
#endif
#if defined(LUA_CORE) || defined(LUA_LIB)
#define l_likely(condition) luai_likely(condition)
#define l_unlikely(condition) luai_unlikely(condition)
#endif

/* Defining LUA_COMPAT_5_3 brings back names that earlier versions had. */
#ifdef LUA_COMPAT_5_3
#define LUA_COMPAT_APIINTCASTS
#define lua_strlen(L, index) lua_rawlen(L, (index))
#define lua_objlen(L, index) lua_rawlen(L, (index))
#define lua_equal(L, left, right) lua_compare(L, (left), (right), LUA_OPEQ)
#define lua_lessthan(L, left, right) lua_compare(L, (left), (right), LUA_OPLT)
#endif

#endif
