-- The key 0, floats with integer values, and float modulo give in compiled code what they do anywhere.
local function get(t, key) return t[key] end
local function set(t, key, value) t[key] = value end
local sum = 0
for round = 1, 2000 do
  local t = round % 5 == 0 and { name = 1, other = 2 } or {}
  for i = 0, 4 do set(t, i + 0.0, i * round) end
  set(t, -0.0, round % 2 == 0 and 7 or nil)
  if round > 1900 then setmetatable(t, { __index = function(_, key) return key == 0 and 1000 or nil end }) end
  for i = -1, 5 do sum = sum + (get(t, i * 1.0) or 1) end
  assert(math.type(next(t, 3)) == "integer")
end
print(sum, get({ [0.5] = 1 }, 0.5), get({ 1 }, 0 / 0), get({ [2 ^ 63] = 2, [math.mininteger] = 3 }, 2 ^ 63))

local function remainders(x, y) return x % 256, x % 10, x % y end
for round = 1, 3000 do remainders(round + 0.0, 7.0) end
for _, x in ipairs({ 0.0, -0.0, 513.25, -512.0, -3.0, 5e-324, 2 ^ 53 + 2, 2 ^ 62, 2 ^ 63, 1e308, math.huge }) do
  for _, y in ipairs({ 7.0, -7.0, 0.5, 2 ^ 62, math.huge, 0.0 }) do
    local texts = { remainders(x, y) }
    for i, value in ipairs(texts) do texts[i] = value ~= value and "nan" or ("%.17g"):format(value) end
    print(table.concat(texts, " "))
  end
end
