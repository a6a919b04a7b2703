-- `next(t)` finds an entry wherever keys are added, in the array part and in the hash part.
local seed = 1
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local function work(size, key_of)
  local pending, count = {}, size
  for index = 1, size do pending[key_of(index)] = true end
  local function add(key)
    if not pending[key] then count = count + 1 end
    pending[key] = true
  end
  for step = 1, 3 * size do
    -- Phases that drain the list alternate with bursts that fill it.
    if step % size == 0 then
      for _ = 1, size // 2 do add(key_of(random(size))) end
    elseif step % 3 == 0 then
      add(key_of(random(size)))
    end
    local key = next(pending)
    assert((key == nil) == (count == 0))
    if key then pending[key], count = nil, count - 1 end
  end
  for _ in pairs(pending) do count = count - 1 end
  return count
end

for _, size in ipairs({ 10, 65, 600, 3000 }) do
  print(size, work(size, math.abs), work(size, function(index) return -index end), work(size, tostring))
end

-- Items that are moved in behind the first are found too.
local list = {}
for index = 1, 1000 do list[index] = index end
for index = 1, 900 do list[index] = nil end
print(next(list))
table.move(list, 950, 952, 300)
print(next(list))
