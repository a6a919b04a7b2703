-- In a table with weak keys and values, a string key lasts exactly as long as its value does.
local kept = {}
local weak = setmetatable({}, { __mode = "kv" })
collectgarbage()
local before = collectgarbage("count")
weak[("a"):rep(1 << 20)] = kept
weak[("b"):rep(1 << 20)] = {}
collectgarbage()
print((collectgarbage("count") - before + 512) // 1024)
local key, value = next(weak)
print(key == ("a"):rep(1 << 20), value == kept, next(weak, key))
