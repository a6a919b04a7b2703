-- `getmetatable` gives nil for a new table that got its metatable only on another path.
local metatable, count = {}, 0
for i = 1, 20000 do
  local object = {}
  if i % 2 == 0 then setmetatable(object, metatable) end
  if getmetatable(object) then count = count + 1 end
end
assert(count == 10000)
