-- Where the library of Lua 5.5 differs from that of 5.4.
local try = dofile "../support/try.lua"
function written(...) local file = io.tmpfile(); file:write(...); file:seek("set"); return file:read("a") end
try [=[
_VERSION, math.pow, debug.setcstacklimit, math.frexp(8)
#table.create(10, 10), next(table.create(10))
table.create(-1)
table.create(0, 1 << 31)
utf8.offset("a\u{e4}b", 2)
utf8.offset("abc", 4)
utf8.offset("\x9c", -1)
pairs({})
pairs(setmetatable({}, { __pairs = function() return 1, 2, 3, 4, 5 end }))
coroutine.close()
coroutine.resume(coroutine.create(function() coroutine.close(); error("not reached") end))
collectgarbage("setpause", 100)
(select(2, collectgarbage("param", "pause", 200), collectgarbage("param", "pause")))
collectgarbage("param", "speed")
written(1.0, " ", 0.1 + 0.2)
string.packsize("c3000000000")
string.dump(print)
load("", "", "B")
debug.getinfo(print, "t").extraargs
]=]
