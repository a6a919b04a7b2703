-- A method can be called on a new object whose class varies and whose metatable is not always the same one.
local A, B = { name = function() return 1 end }, { name = function() return 2 end }
local metatables = { { __index = A }, { __index = B }, { __index = A }, { __index = B } }
local sum = 0
for i = 1, 20000 do
  sum = sum + setmetatable({}, metatables[i % 4 + 1]):name()
end
assert(sum == 30000)
