/* Perilune's C interface: the core. Section 4 of the Lua 5.4 Reference Manual says what each name does. */

#ifndef lua_h
#define lua_h

#include <stdarg.h>
#include <stddef.h>

#include "luaconf.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version of Lua that is implemented. Build tools read the numbers from this text. */

#define LUA_VERSION_MAJOR "5"
#define LUA_VERSION_MINOR "4"
#define LUA_VERSION_RELEASE "8"
#define LUA_VERSION_NUM 504
#define LUA_VERSION_RELEASE_NUM 50408
#define LUA_VERSION "Lua " LUA_VERSION_MAJOR "." LUA_VERSION_MINOR
#define LUA_RELEASE LUA_VERSION "." LUA_VERSION_RELEASE
#define LUA_COPYRIGHT LUA_RELEASE " (Perilune)"
#define LUA_AUTHORS "The Perilune maintainers"

extern const char lua_ident[];

/* Types */

typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;
typedef LUA_INTEGER lua_Integer;
typedef LUA_UNSIGNED lua_Unsigned;
typedef LUA_NUMBER lua_Number;
typedef LUA_KCONTEXT lua_KContext;

typedef int (*lua_CFunction)(lua_State *L);
typedef int (*lua_KFunction)(lua_State *L, int status, lua_KContext context);
typedef const char *(*lua_Reader)(lua_State *L, void *data, size_t *length);
typedef int (*lua_Writer)(lua_State *L, const void *bytes, size_t length, void *data);
typedef void *(*lua_Alloc)(void *data, void *block, size_t old_size, size_t new_size);
typedef void (*lua_WarnFunction)(void *data, const char *piece, int more);
typedef void (*lua_Hook)(lua_State *L, lua_Debug *record);

#ifdef LUA_USER_H
#include LUA_USER_H
#endif

/* How a call, a load or a resume ends */

#define LUA_OK 0
#define LUA_YIELD 1
#define LUA_ERRRUN 2
#define LUA_ERRSYNTAX 3
#define LUA_ERRMEM 4
#define LUA_ERRERR 5

/* States */

LUA_API lua_State *lua_newstate(lua_Alloc allocator, void *data);
LUA_API void lua_close(lua_State *L);
LUA_API lua_Number lua_version(lua_State *L);
LUA_API lua_CFunction lua_atpanic(lua_State *L, lua_CFunction panic);
LUA_API lua_Alloc lua_getallocf(lua_State *L, void **data);
LUA_API void lua_setallocf(lua_State *L, lua_Alloc allocator, void *data);
LUA_API void lua_setwarnf(lua_State *L, lua_WarnFunction function, void *data);
LUA_API void lua_warning(lua_State *L, const char *piece, int more);
LUA_API int lua_setcstacklimit(lua_State *L, unsigned int ignored);

#define lua_getextraspace(L) ((void *)((char *)(L) - LUA_EXTRASPACE))

/* The stack, and the indices that are not on it */

#define LUA_MINSTACK 20
#define LUA_REGISTRYINDEX (-1000 - LUAI_MAXSTACK)
#define lua_upvalueindex(number) (LUA_REGISTRYINDEX - (number))

#define LUA_RIDX_MAINTHREAD 1
#define LUA_RIDX_GLOBALS 2
#define LUA_RIDX_LAST LUA_RIDX_GLOBALS

LUA_API int lua_gettop(lua_State *L);
LUA_API void lua_settop(lua_State *L, int index);
LUA_API int lua_absindex(lua_State *L, int index);
LUA_API int lua_checkstack(lua_State *L, int count);
LUA_API void lua_copy(lua_State *L, int from, int to);
LUA_API void lua_rotate(lua_State *L, int index, int places);
LUA_API void lua_xmove(lua_State *from, lua_State *to, int count);
LUA_API void lua_toclose(lua_State *L, int index);
LUA_API void lua_closeslot(lua_State *L, int index);

#define lua_pop(L, count) lua_settop(L, -1 - (count))
#define lua_insert(L, index) lua_rotate(L, (index), 1)
#define lua_remove(L, index) (lua_rotate(L, (index), -1), lua_settop(L, -2))
#define lua_replace(L, index) (lua_copy(L, -1, (index)), lua_settop(L, -2))

/* What a value is */

#define LUA_TNONE (-1)
#define LUA_TNIL 0
#define LUA_TBOOLEAN 1
#define LUA_TLIGHTUSERDATA 2
#define LUA_TNUMBER 3
#define LUA_TSTRING 4
#define LUA_TTABLE 5
#define LUA_TFUNCTION 6
#define LUA_TUSERDATA 7
#define LUA_TTHREAD 8
#define LUA_NUMTYPES 9
#define LUA_NUMTAGS LUA_NUMTYPES

LUA_API int lua_type(lua_State *L, int index);
LUA_API const char *lua_typename(lua_State *L, int type);
LUA_API int lua_iscfunction(lua_State *L, int index);
LUA_API int lua_isinteger(lua_State *L, int index);
LUA_API int lua_isnumber(lua_State *L, int index);
LUA_API int lua_isstring(lua_State *L, int index);
LUA_API int lua_isuserdata(lua_State *L, int index);

#define lua_isboolean(L, index) (lua_type(L, (index)) == LUA_TBOOLEAN)
#define lua_isfunction(L, index) (lua_type(L, (index)) == LUA_TFUNCTION)
#define lua_islightuserdata(L, index) (lua_type(L, (index)) == LUA_TLIGHTUSERDATA)
#define lua_isnil(L, index) (lua_type(L, (index)) == LUA_TNIL)
#define lua_isnone(L, index) (lua_type(L, (index)) == LUA_TNONE)
#define lua_isnoneornil(L, index) (lua_type(L, (index)) <= LUA_TNIL)
#define lua_istable(L, index) (lua_type(L, (index)) == LUA_TTABLE)
#define lua_isthread(L, index) (lua_type(L, (index)) == LUA_TTHREAD)

/* From Lua to C */

LUA_API int lua_toboolean(lua_State *L, int index);
LUA_API lua_CFunction lua_tocfunction(lua_State *L, int index);
LUA_API lua_Integer lua_tointegerx(lua_State *L, int index, int *succeeded);
LUA_API const char *lua_tolstring(lua_State *L, int index, size_t *length);
LUA_API lua_Number lua_tonumberx(lua_State *L, int index, int *succeeded);
LUA_API const void *lua_topointer(lua_State *L, int index);
LUA_API lua_State *lua_tothread(lua_State *L, int index);
LUA_API void *lua_touserdata(lua_State *L, int index);

#define lua_tointeger(L, index) lua_tointegerx(L, (index), NULL)
#define lua_tonumber(L, index) lua_tonumberx(L, (index), NULL)
#define lua_tostring(L, index) lua_tolstring(L, (index), NULL)

/* From C to Lua */

LUA_API void lua_pushboolean(lua_State *L, int truth);
LUA_API void lua_pushcclosure(lua_State *L, lua_CFunction function, int upvalues);
LUA_API const char *lua_pushfstring(lua_State *L, const char *format, ...);
LUA_API void lua_pushinteger(lua_State *L, lua_Integer integer);
LUA_API void lua_pushlightuserdata(lua_State *L, void *pointer);
LUA_API const char *lua_pushlstring(lua_State *L, const char *bytes, size_t length);
LUA_API void lua_pushnil(lua_State *L);
LUA_API void lua_pushnumber(lua_State *L, lua_Number number);
LUA_API const char *lua_pushstring(lua_State *L, const char *text);
LUA_API int lua_pushthread(lua_State *L);
LUA_API void lua_pushvalue(lua_State *L, int index);
LUA_API const char *lua_pushvfstring(lua_State *L, const char *format, va_list arguments);
LUA_API size_t lua_stringtonumber(lua_State *L, const char *numeral);

#define lua_pushcfunction(L, function) lua_pushcclosure(L, (function), 0)
#define lua_pushglobaltable(L) ((void)lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS))
#define lua_pushliteral(L, literal) lua_pushstring(L, "" literal)
#define lua_register(L, name, function) (lua_pushcclosure(L, (function), 0), lua_setglobal(L, (name)))

/* Tables. Each getter returns the type of what it pushes. */

LUA_API void lua_createtable(lua_State *L, int items, int others);
LUA_API int lua_next(lua_State *L, int index);

LUA_API int lua_getfield(lua_State *L, int index, const char *name);
LUA_API void lua_setfield(lua_State *L, int index, const char *name);
LUA_API int lua_getglobal(lua_State *L, const char *name);
LUA_API void lua_setglobal(lua_State *L, const char *name);
LUA_API int lua_geti(lua_State *L, int index, lua_Integer key);
LUA_API void lua_seti(lua_State *L, int index, lua_Integer key);
LUA_API int lua_gettable(lua_State *L, int index);
LUA_API void lua_settable(lua_State *L, int index);

LUA_API int lua_rawget(lua_State *L, int index);
LUA_API void lua_rawset(lua_State *L, int index);
LUA_API int lua_rawgeti(lua_State *L, int index, lua_Integer key);
LUA_API void lua_rawseti(lua_State *L, int index, lua_Integer key);
LUA_API int lua_rawgetp(lua_State *L, int index, const void *key);
LUA_API void lua_rawsetp(lua_State *L, int index, const void *key);

#define lua_newtable(L) lua_createtable(L, 0, 0)

/* Userdata and metatables */

LUA_API void *lua_newuserdatauv(lua_State *L, size_t size, int user_values);
LUA_API int lua_getiuservalue(lua_State *L, int index, int number);
LUA_API int lua_setiuservalue(lua_State *L, int index, int number);
LUA_API int lua_getmetatable(lua_State *L, int index);
LUA_API int lua_setmetatable(lua_State *L, int index);

#define lua_newuserdata(L, size) lua_newuserdatauv(L, (size), 1)
#define lua_getuservalue(L, index) lua_getiuservalue(L, (index), 1)
#define lua_setuservalue(L, index) lua_setiuservalue(L, (index), 1)

/* Operators */

#define LUA_OPADD 0
#define LUA_OPSUB 1
#define LUA_OPMUL 2
#define LUA_OPMOD 3
#define LUA_OPPOW 4
#define LUA_OPDIV 5
#define LUA_OPIDIV 6
#define LUA_OPBAND 7
#define LUA_OPBOR 8
#define LUA_OPBXOR 9
#define LUA_OPSHL 10
#define LUA_OPSHR 11
#define LUA_OPUNM 12
#define LUA_OPBNOT 13
LUA_API void lua_arith(lua_State *L, int operation);

#define LUA_OPEQ 0
#define LUA_OPLT 1
#define LUA_OPLE 2
LUA_API int lua_compare(lua_State *L, int left, int right, int comparison);

LUA_API void lua_concat(lua_State *L, int count);
LUA_API void lua_len(lua_State *L, int index);
LUA_API int lua_rawequal(lua_State *L, int left, int right);
LUA_API lua_Unsigned lua_rawlen(lua_State *L, int index);

/* Chunks, calls and errors */

#define LUA_SIGNATURE "\033Lua"
#define LUA_MULTRET (-1)

LUA_API int lua_load(lua_State *L, lua_Reader reader, void *data, const char *name, const char *mode);
LUA_API int lua_dump(lua_State *L, lua_Writer writer, void *data, int strip);
LUA_API void lua_callk(lua_State *L, int arguments, int results, lua_KContext context, lua_KFunction then);
LUA_API int lua_pcallk(lua_State *L, int arguments, int results, int handler, lua_KContext context, lua_KFunction then);
LUA_API int lua_error(lua_State *L);

#define lua_call(L, arguments, results) lua_callk(L, (arguments), (results), 0, NULL)
#define lua_pcall(L, arguments, results, handler) lua_pcallk(L, (arguments), (results), (handler), 0, NULL)

/* Coroutines */

LUA_API lua_State *lua_newthread(lua_State *L);
LUA_API int lua_resume(lua_State *L, lua_State *from, int arguments, int *results);
LUA_API int lua_yieldk(lua_State *L, int count, lua_KContext context, lua_KFunction then);
LUA_API int lua_isyieldable(lua_State *L);
LUA_API int lua_status(lua_State *L);
LUA_API int lua_closethread(lua_State *L, lua_State *from);
LUA_API int lua_resetthread(lua_State *L);

#define lua_yield(L, count) lua_yieldk(L, (count), 0, NULL)

/* The collector */

#define LUA_GCSTOP 0
#define LUA_GCRESTART 1
#define LUA_GCCOLLECT 2
#define LUA_GCCOUNT 3
#define LUA_GCCOUNTB 4
#define LUA_GCSTEP 5
#define LUA_GCSETPAUSE 6
#define LUA_GCSETSTEPMUL 7
#define LUA_GCISRUNNING 9
#define LUA_GCGEN 10
#define LUA_GCINC 11
LUA_API int lua_gc(lua_State *L, int request, ...);

/* Debugging. The letter beside a field is the option of lua_getinfo that fills it in. */

struct lua_Debug {
  int event;
  const char *name;           /* n */
  const char *namewhat;       /* n */
  const char *what;           /* S */
  const char *source;         /* S */
  size_t srclen;              /* S */
  int currentline;            /* l */
  int linedefined;            /* S */
  int lastlinedefined;        /* S */
  unsigned char nups;         /* u */
  unsigned char nparams;      /* u */
  char isvararg;              /* u */
  char istailcall;            /* t */
  unsigned short ftransfer;   /* r */
  unsigned short ntransfer;   /* r */
  char short_src[LUA_IDSIZE]; /* S */
  void *i_ci;                 /* private */
};

LUA_API int lua_getstack(lua_State *L, int level, lua_Debug *record);
LUA_API int lua_getinfo(lua_State *L, const char *options, lua_Debug *record);
LUA_API const char *lua_getlocal(lua_State *L, const lua_Debug *record, int number);
LUA_API const char *lua_setlocal(lua_State *L, const lua_Debug *record, int number);
LUA_API const char *lua_getupvalue(lua_State *L, int function, int number);
LUA_API const char *lua_setupvalue(lua_State *L, int function, int number);
LUA_API void *lua_upvalueid(lua_State *L, int function, int number);
LUA_API void lua_upvaluejoin(lua_State *L, int target, int target_number, int source, int source_number);

#define LUA_HOOKCALL 0
#define LUA_HOOKRET 1
#define LUA_HOOKLINE 2
#define LUA_HOOKCOUNT 3
#define LUA_HOOKTAILCALL 4

#define LUA_MASKCALL 1
#define LUA_MASKRET 2
#define LUA_MASKLINE 4
#define LUA_MASKCOUNT 8

LUA_API void lua_sethook(lua_State *L, lua_Hook hook, int mask, int period);
LUA_API lua_Hook lua_gethook(lua_State *L);
LUA_API int lua_gethookmask(lua_State *L);
LUA_API int lua_gethookcount(lua_State *L);

#ifdef LUA_COMPAT_APIINTCASTS
#define lua_pushunsigned(L, integer) lua_pushinteger(L, (lua_Integer)(integer))
#define lua_tounsignedx(L, index, succeeded) ((lua_Unsigned)lua_tointegerx(L, (index), (succeeded)))
#define lua_tounsigned(L, index) lua_tounsignedx(L, (index), NULL)
#endif

#ifdef __cplusplus
}
#endif

#endif
