-- Names in messages end at a zero byte.
local function show(f) print(("%q"):format(select(2, pcall(f)):gsub("^.-:%d+: ", ""))) end
local t = {}
show(function() return t["a\0b"] + 1 end)
show(function() return t["a\0b"].x end)
show(function() return t["\0"]() end)
show(function() return _ENV["g\0h"]() end)
show(function() return ("a\0b")() end)
show(function() return "a\0b" | 1 end)
show(function() return setmetatable({}, {__name = "A\0B"}) + 1 end)
show(function() return setmetatable({}, {__name = "A\0B"}) < 1 end)
show(function() return ("x"):rep(setmetatable({}, {__name = "A\0B"})) end)
t["r\0s"] = string.rep
show(function() return (t["r\0s"]()) end)
t["n\0m"] = function() return debug.getinfo(1, "n").name, debug.traceback():match("in [^\n]*") end
print(("%q %q"):format(t["n\0m"]()))
