/* A locale that the host sets, at any time. It needs de_DE.UTF-8, de_DE.ISO-8859-1 and tr_TR.UTF-8. */

#include <locale.h>

#include "check.h"

static const char ORDER[] = "local t = { 'b', 'A', 'a', 'B' } table.sort(t) return table.concat(t), less('a', 'B')";
static const char LETTERS[] = "return #('\\xe4b'):match('%a+'), ('\\xe4'):upper():byte()";

static void numbers_read_back(lua_State *L) {
  CHECK(setlocale(LC_ALL, "de_DE.UTF-8"));
  GIVES("return tostring(1.5), 2.0 .. '', tostring(1e100), tostring(-1.5e-7), tostring(10)", "1,5 2,0 1e+100 -1,5e-07 10");
  GIVES("return ('%.1f %g %.1e %#.0f %a %q'):format(1.5, 1.5, 1.5, 1.5, 1.5, 1.5)", "1,5 1,5 1,5e+00 2, 0x1,8p+0 0x1.8p+0");
  GIVES("return tonumber('1,5') == 1.5, tonumber(' 1.5 ') == 1.5, '0x1,8' + 0 == 1.5, tonumber('1,5,'), tonumber(',')",
        "true true true nil nil");
  GIVES("for i = 1, 1000 do assert(tonumber(tostring(i / 8)) == i / 8) end return load('return 1,5')()", "1 5");
  GIVES("local file = io.tmpfile() file:write(1.5, ' ', -2.0, ' ', 10, ' 0.25') file:seek('set')\n"
        "local text = file:read('a') file:seek('set') return text, file:read('n', 'n', 'n', 'n')",
        "1,5 -2 10 0.25 1,5 -2 10 0,25");
  CHECK(lua_stringtonumber(L, "2,5") == 4 && lua_tonumber(L, 1) == 2.5);
  TEXT(lua_pushfstring(L, "%f", 0.5), "0,5");
  lua_settop(L, 0);
  setlocale(LC_ALL, "C");
  GIVES("return tostring(1.5), tonumber('1,5')", "1.5 nil");
}

static void strings_follow_each_change(lua_State *L) {
  RUN("function less(a, b) return a < b end for i = 1, 1e4 do less('a', 'B') end");
  for (int round = 0; round < 2; round++) {
    GIVES(ORDER, "ABab false");
    GIVES(LETTERS, "1 228");
    CHECK(setlocale(LC_ALL, "de_DE.ISO-8859-1"));
    GIVES(ORDER, "aAbB true");
    GIVES(LETTERS, "2 196");
    CHECK(setlocale(LC_ALL, "tr_TR.UTF-8"));
    GIVES("return ('ia'):upper(), ('IA'):lower()", "iA Ia");
    setlocale(LC_ALL, "C");
  }
}

static void a_thread_can_have_its_own(lua_State *L) {
  locale_t german = newlocale(LC_ALL_MASK, "de_DE.UTF-8", (locale_t)0);
  CHECK(german);
  uselocale(german);
  GIVES("return 0.5 .. '', 'a' < 'B'", "0,5 true");
  uselocale(LC_GLOBAL_LOCALE);
  freelocale(german);
  GIVES("return 0.5 .. '', 'a' < 'B'", "0.5 false");
}

CASES(numbers_read_back, strings_follow_each_change, a_thread_can_have_its_own)
