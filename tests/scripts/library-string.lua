-- The string library, apart from patterns and packing, at its edges.
local try = dofile "support/try.lua"
try [=[
("hello"):sub(2, -2), ("hello"):sub(-100, 100), ("hello"):sub(0), ("hello"):sub(4, 2), ("hello"):sub(math.mininteger, math.maxinteger)
("hello"):sub(math.maxinteger), ("hello"):sub(1, math.mininteger), string.sub(12345, "2", 3.0)
("x"):sub()
("x"):sub(1.5)
("abc"):byte(), ("abc"):byte(-1), ("abc"):byte(1, -1)
("abc"):byte(0)
("abc"):byte(4)
("abc"):byte(-10)
("abc"):byte(-10, 1)
string.char(), string.char(0, 255, "65")
string.char(256)
string.char(65, -1)
("aZ\200"):upper(), ("aZ\200"):lower(), ("abc"):reverse(), ("a\0"):len(), string.len(1.5)
("ab"):rep(3), ("ab"):rep(3, ", "), ("ab"):rep(0, "x"), ("ab"):rep(-1), (""):rep(3, "-"), (""):rep(1 << 20)
("ab"):rep(1 << 30)
("%5s|%-5s|%.2s|%5.1s"):format("a", "b", "cde", "fg")
("%d %i %5d %-5d| %05d %+d %.3d"):format(1, -2, 3, 4, -5, 6, 7)
("%x %X %#x %o %u %c%c"):format(255, 255, 255, 8, -1, 65, 0)
("%d"):format(3.0), ("%d"):format("0x10")
("%d"):format(3.5)
("%d"):format("x")
("%f %.0f %.0f %.2f %10.3f|%-10.1f|%+.1f"):format(1, 0.5, 1.5, 2.675, -3.14159, 2, 0)
("%g %g %g %g %.14g %.17g %#g"):format(100000, 1e6, 1e-5, 0.1, 1 / 3, 0.1, 1)
("%e %E %a %.1A"):format(1234.5, 0.001, 1, 0.75)
("%f %5.1f %g"):format(math.huge, -math.huge, math.huge)
("%q"):format("a\0b\0001\r\n\"\\\127\200")
("%q %q %q %q %q %q"):format(1, math.mininteger, 1.0, 0.1, 1 / 0, 0 / 0), ("%q %q"):format(nil, true)
("%q"):format({})
("%5q"):format("")
("%s %s %s"):format(nil, 1.0, setmetatable({}, { __tostring = function() return ("%d"):format(5) end }))
("%5s"):format("a\0b")
("%p|%8p|"):format(1, nil)
("%%|%d%%"):format(1)
("%"):format(1)
("%y"):format(1)
("%y"):format()
("%#d"):format(1)
("%123d"):format(1)
("%" .. ("0"):rep(30) .. "d"):format(1)
string.dump(print)
string.dump(1)
"10" + 1, "1.5" * "2", "7" // 2, "7" % "4", "2" ^ 2, "1" / 2, -"3", "0x10" - 0
"a" + 1
1 + "a"
{} + "1"
"1" // 0
"1" % 0
-"a"
"1" + setmetatable({}, { __add = function(left) return left end })
"1" | 2
]=]
