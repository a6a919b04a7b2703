-- Builds and walks many short-lived trees while a big one stays alive.

local function grow(depth)
  if depth == 0 then return {} end
  return { grow(depth - 1), grow(depth - 1) }
end

local function count(tree)
  if not tree[1] then return 1 end
  return 1 + count(tree[1]) + count(tree[2])
end

local deepest = 14
local lasting = grow(deepest + 2)
local nodes = 0
for depth = 4, deepest, 2 do
  for _ = 1, 2 ^ (deepest - depth + 4) do nodes = nodes + count(grow(depth)) end
end
print(nodes, count(lasting))
