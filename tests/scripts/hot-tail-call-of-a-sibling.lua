-- A loop of tail calls that may also go to another closure of the same function tells the two apart.
local function counter(weight)
  local function count(n, sum, other)
    if n <= 0 then return sum end
    if n % 3 ~= 0 then return count(n - 1, sum + weight, other) end
    return other(n - 1, sum, other)
  end
  return count
end
local ones, tens = counter(1), counter(10)
local total = 0
for round = 1, 20000 do
  total = total + ones(7, 0, round % 4 == 0 and tens or ones)
end
print(total)
