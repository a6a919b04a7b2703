-- The length is a border, and stays the same while the table does, though the search shortens the array.
local function steady(t)
  local length = #t
  assert((length == 0 or t[length] ~= nil) and t[length + 1] == nil)
  for _ = 1, 50 do assert(rawlen(t) == length) end
  return length
end

for _, size in ipairs({ 8, 40, 256, 1000 }) do
  local t = {}
  for index = 1, size do t[index] = index end
  for index = 3, size do t[index] = nil end
  io.write(steady(t), " ")
  t[size] = true
  steady(t)
  t[size] = nil
  io.write(steady(t), " ")
  t[size // 2], t[size] = true, true
  t[size] = nil
  steady(t)
  table.move({ 1, 2, 3, 4, 5 }, 1, 5, 3, t)
  t[size // 2] = size // 2 <= 7 or nil
  print(steady(t))
end

-- A long run in the hash part, with far keys at the powers of two.
local sparse = {}
for index = 1, 1100 do sparse[-index] = true end
for power = 62, 0, -1 do sparse[1 << power] = true end
for index = 1, 300 do sparse[index] = true end
steady(sparse)

-- A move that goes past the end of a list makes it longer.
local list = { 1, 2, 3 }
print(table.concat(table.move(list, 1, 3, 3), " "), #table.move(list, 1, 5, 6), #table.move(list, 1, 10, 1, {}))
