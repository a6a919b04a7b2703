-- Looks up names through 127 __index chains of 899 tables.
local base, objects, sum = { get = function() return 1 end }, {}, 0
for n = 1, 127 do
  objects[n] = base
  for level = 1, 899 do objects[n] = setmetatable({ ["own" .. n % 50] = level }, { __index = objects[n] }) end
end
for i = 1, 81920 do
  local object = objects[i % #objects + 1]
  sum = sum + object:get() + (object.absent or 0)
end
print(sum)
