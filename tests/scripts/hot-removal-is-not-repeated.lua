-- Assigning nil to a field that has a value does not call `__newindex`.
local calls = 0
local metatable = { __newindex = function() calls = calls + 1 end }
local settings = setmetatable({ limit = 1 }, metatable)
local function read() return settings.limit end
local function clear(table, key) table[key] = nil end
for i = 1, 20000 do
  assert(read() == 1)
  clear({ other = i }, "other")
end
for i = 1, 20000 do pcall(clear, { other = i }, "other") pcall(read) end
pcall(clear, settings, "limit")
assert(calls == 0 and read() == nil)
