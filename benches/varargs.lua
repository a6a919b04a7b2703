-- Variable arguments and multiple results: selected, packed, unpacked, forwarded and protected.

local unpack = table.unpack or unpack

local function sum(...)
  local total = 0
  for i = 1, select("#", ...) do total = total + select(i, ...) end
  return total
end

local function largest(...)
  local best = 0
  for _, value in ipairs({ ... }) do best = math.max(best, value) end
  return best
end

local function doubled(first, ...)
  if first then return 2 * first, doubled(...) end
end

local function checked(ok, ...)
  assert(ok)
  return ...
end

local function protected(action, ...) return checked(pcall(action, ...)) end

local digits = { 3, 1, 4, 1, 5, 9, 2, 6 }
local total = 0
for i = 1, 500000 do
  total = total + sum(i % 7, 2, 3, 4) + largest(doubled(i % 11, 5, 1)) + protected(sum, unpack(digits, 1, i % 8))
end
print(total)
