local sum, seed = 0, 1

-- A number from 1 to n, the same on every implementation.
local function random(n)
  seed = seed * 6364136223846793005 + 1442695040888963407
  return (seed >> 33) % n + 1
end

local function list(n, item)
  local items = {}
  for i = 1, n do items[i] = item(i) end
  return items
end
