-- A jump may enter a loop in the middle, and two loops at once.
local function rotated(n)
  local sum, i = 0, 0
  goto test
  ::body::
  sum = sum + i
  i = i + 1
  ::test::
  if i < n then goto body end
  return sum
end

local function tangled(n, way)
  local sum, point = 0, { x = 0 }
  if way == 1 then goto inner end
  if way == 2 then goto innermost end
  ::outer::
  sum = sum + 0.5
  point = { x = point.x + 1 }
  ::inner::
  sum = sum + 2
  if n == 4 then return sum, "early" end
  ::innermost::
  n = n - 1
  if n % 3 == 1 then goto inner end
  if n > 0 then goto outer end
  return sum + point.x
end

local total = 0
for round = 1, 20000 do
  total = total + rotated(round % 5) + tangled(round % 7, round % 3) + select("#", tangled(5, round % 2))
end
print(total)

local sum, n = 0, 0
::again::
n = n + 1
if n % 2 == 0 then goto second end
::first::
sum = sum + 1
::second::
sum = sum + 2
n = n + 1
if n % 3 == 0 then goto first end
if n < 100000 then goto again end
print(sum)
