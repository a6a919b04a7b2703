-- Multiplies dense matrices of floats, stored as arrays of rows.

local function matrix(size, entry)
  local rows = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do row[j] = entry(i, j) end
    rows[i] = row
  end
  return rows
end

local function multiply(left, right)
  local size = #left
  local product = {}
  for i = 1, size do
    local from, row = left[i], {}
    for j = 1, size do
      local sum = 0.0
      for k = 1, size do sum = sum + from[k] * right[k][j] end
      row[j] = sum
    end
    product[i] = row
  end
  return product
end

local size = 200
local mixer = matrix(size, function(i, j) return (i * j % 7 + 1) / (4 * size) end)
local power = matrix(size, function(i, j) return (2 * i - j) / size end)
for _ = 1, 8 do power = multiply(power, mixer) end

local trace = 0
for i = 1, size do trace = trace + power[i][i] end
print(string.format("%.9f", trace))
