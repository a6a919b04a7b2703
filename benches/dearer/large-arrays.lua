-- Fills one array of two million items after another.
local sum = 0
for _ = 1, 30 do
  local items = {}
  for i = 1, 2000000 do items[i] = i end
  sum = sum + #items
end
print(sum)
