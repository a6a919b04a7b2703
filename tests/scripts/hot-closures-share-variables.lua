-- Closures that compiled code makes share their variables, and the debug library sees that.
local function counter(step)
  local n = 0
  local function count() n = n + step return n, count end
  return count
end
local function pair(start)
  local low, high = start, start
  local function up() high = high + 1 return high end
  local function both() low = low - 1 return low, high end
  high = high + up()
  return up, both
end
local sum = 0
for round = 1, 3000 do
  local count = counter(round % 3)
  local _, itself = count()
  assert(itself == count)
  if round % 1000 == 0 then debug.setupvalue(count, 1, 100) end
  local up, both = pair(round)
  up()
  local low, high = both()
  assert(debug.upvalueid(up, 1) == debug.upvalueid(both, 2))
  sum = sum + count() + low + high
end
print(sum)
