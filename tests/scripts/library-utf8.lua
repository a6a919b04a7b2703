-- The UTF-8 library, at its edges.
local try = dofile "support/try.lua"
function codes(...)
  local found = {}
  for position, code in utf8.codes(...) do found[#found + 1] = position .. ":" .. code end
  return table.concat(found, " ")
end
try [=[
utf8.char(), utf8.char(72, 228, 8364, 0x10ffff, 0x7fffffff), utf8.charpattern
utf8.char(-1)
utf8.char(0x80000000)
utf8.codepoint("a\u{e4}\u{20ac}", 1, -1)
utf8.codepoint("abc", 3, 2)
utf8.codepoint("abc", 4)
utf8.codepoint("abc", -4, 1)
utf8.codepoint("\u{d800}")
utf8.codepoint("\u{d800}", 1, 1, true)
utf8.len(""), utf8.len("a\u{e4}\u{20ac}"), utf8.len("abc", 4), utf8.len("\u{7fffffff}", 1, -1, true)
utf8.len("ab\xffc")
utf8.len("\u{e4}", 2)
utf8.len("abc", 5)
utf8.len("abc", 1, 4)
utf8.offset("a\u{e4}b", 3), utf8.offset("a\u{e4}b", -1), utf8.offset("a\u{e4}b", 0, 3), utf8.offset("a\u{e4}b", 4)
utf8.offset("abc", 5), utf8.offset("abc", -4), utf8.offset("", 0)
utf8.offset("a\u{e4}", 1, 3)
utf8.offset("abc", 1, 5)
codes("a\u{e4}\u{20ac}"), codes(""), codes("\u{110000}", true)
codes("\u{110000}")
codes("a\x80")
codes("\x80")
]=]
