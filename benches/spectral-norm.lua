-- The spectral norm of a corner of an infinite matrix, by the power method: a small call in a hot loop.

local function entry(i, j)
  local diagonal = i + j - 1
  return 1 / (diagonal * (diagonal - 1) * 0.5 + i)
end

local function times(vector, result)
  for i = 1, #vector do
    local sum = 0.0
    for j = 1, #vector do sum = sum + entry(i, j) * vector[j] end
    result[i] = sum
  end
end

local function times_transpose(vector, result)
  for i = 1, #vector do
    local sum = 0.0
    for j = 1, #vector do sum = sum + entry(j, i) * vector[j] end
    result[i] = sum
  end
end

local function dot(left, right)
  local sum = 0.0
  for i = 1, #left do sum = sum + left[i] * right[i] end
  return sum
end

local current, previous, scratch = {}, {}, {}
for i = 1, 600 do current[i] = 1.0 end
for _ = 1, 20 do
  current, previous = previous, current
  times(previous, scratch)
  times_transpose(scratch, current)
end
print(string.format("%.9f", math.sqrt(dot(current, previous) / dot(previous, previous))))
