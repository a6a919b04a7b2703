local function stripped(source) return assert(load(string.dump(assert(load(source)), true), "=name")) end
print(pcall(stripped "error('failed')"))
print(debug.getinfo(stripped "return").what)

-- Only a key that is a name is mentioned.
for _, key in ipairs { ".x", "[1]", "[...]" } do print(pcall(load("local t = {} return t" .. key .. ".y", "=key"), 2)) end

-- The last branch gets the blame.
print(pcall(load("return (... and {} or missing) + 1", "=branch"), true))

-- A stripped chunk takes the name of each load.
local dump = string.dump(function() end, true)
for _, name in ipairs { "=first", "=second" } do print(debug.getinfo(load(dump, name)).source) end
