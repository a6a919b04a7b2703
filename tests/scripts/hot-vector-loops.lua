-- Loops over arrays give the same results when several passes run at once: at every length, where arrays overlap,
-- and where an array holds something that the loop has not met before.

local hash = 0
local function absorb(value)
  local bits = #tostring(type(value))
  if math.type(value) == "float" then
    bits = value ~= value and 1 or string.unpack("i8", string.pack("d", value))
  elseif math.type(value) == "integer" then
    bits = ~value
  end
  hash = (hash ~ bits ~ bits >> 32) * 0x100000001b3
end

local function array(count, entry)
  local items = {}
  for i = 1, count do items[i] = entry(i) end
  return items
end
local function float(i) return (i * 37 % 23 - 11) / 7 end
local function integer(i) return (i * 0x9e3779b97f4a7c15) >> i % 40 end
local function either(i) return i % 5 == 0 and i or i / 3 end
local edges = { [12] = 1 << 51, [14] = (1 << 51) - 1, [21] = -(1 << 51), [30] = ~(1 << 51), [39] = math.maxinteger }
local function large(i) return edges[i] or (i - 7) * 12345678901 end
local oddities = { 0.0, -0.0, math.huge, -math.huge, 0 / 0, 5e-324, 1e308, -1.5 }
local function odd(i) return oddities[i * i % 11] or 2.5 end

local last
local loops = {
  { "sum", float, function(c, a, b, n) for i = 1, n do c[i] = a[i] + b[i] end end },
  { "row operation", float, function(c, a, b, n) local f = b[1] for i = 1, n do c[i] = c[i] - f * a[i] end end },
  { "special floats", odd, function(c, a, b, n) for i = 1, n do c[i] = -a[i] / b[i] * math.abs(c[i]) end end },
  { "roots and floors", odd, function(c, a, b, n) for i = 1, n do c[i] = math.sqrt(a[i]) + b[i] // 0.3 end end },
  { "stencil", float, function(c, a, _, n) for i = 2, n do c[i] = (a[i - 1] + a[i] + a[i + 1]) / 3 end end },
  { "recurrence", float, function(c, a, _, n) for i = 2, n do c[i] = c[i - 1] + a[i] end end },
  { "near recurrence", float, function(c, a, _, n) for i = 8, n do c[i] = a[i - 7] * 2 end end },
  { "far recurrence", float, function(c, _, _, n) for i = 9, n do c[i] = c[i - 8] * 2 end end },
  { "shift", float, function(c, a, _, n, k) for i = 10, n do c[i] = a[i + k - 9] + 1 end end },
  { "fixed item", float, function(c, a, _, n, k) for i = 1, n do c[i] = c[i] + a[k + 1] end end },
  { "two stores", float, function(c, a, b, n, k) for i = 1, n do c[i + 3] = a[i] b[i + k] = 0.5 end end },
  { "store then load", float, function(c, a, b, n) for i = 1, n do c[i] = 1.5 b[i] = a[i] + 1 end end },
  { "swap", float, function(c, a, _, n) for i = 1, n do c[i], a[i + 1] = a[i + 1], c[i] end end },
  { "fill", float, function(c, _, _, n, k) for i = 1, n do c[i] = k end end },
  { "clear", float, function(c, _, _, n) for i = 1, n do c[i] = false end end },
  { "mixed copy", either, function(c, a, _, n) for i = 1, n do c[i] = a[i] end end },
  { "integers", integer, function(c, a, b, n) for i = 1, n do c[i] = (a[i] + b[i] ~ a[i] >> 7) * 4 - b[i] % 16 end end },
  { "products", integer, function(c, a, b, n, k) for i = 1, n do c[i] = a[i] * b[i] + i * 3 - a[i] * k * -5 end end },
  { "conversions", large, function(c, a, b, n) for i = 1, n do c[i] = a[i] / 3 b[i] = (i * i - 99) * 0.5 end end },
  { "borders", float, function(c, a, _, n) for i = 30, n + 20 do c[i + 10] = #a + 0.5 end end },
  { "indices", float, function(c, _, b, n, k) for i = 1, n do c[i] = k - i b[i] = i / 2 end end },
  { "steps", float, function(c, a, _, n, k) for i = 1, n, k // 6 + 1 do c[i] = a[i] * a[i] end end },
  { "while", float, function(c, a, _, n) local i = 1 while i <= n do c[i] = a[i] * 3 i = i + 1 end end },
  { "two counters", float, function(c, a, _, n, k) for i = 1, n do k = k + 1 c[k] = a[i] - 1 end end },
  { "append", float, function(c, a, _, n) local start = #c - 5 for i = 1, n do c[start + i] = a[i] * 2 end end },
  { "upvalue", float, function(c, a, _, n) for i = 1, n do c[i] = a[i] last = i end end },
  { "many values", float, function(c, a, b, n)
    for i = 1, n do
      local p, q, r, s, t, u = a[i] + 1, a[i + 1] + 2, a[i + 2] + 3, b[i] + 4, b[i + 1] + 5, b[i + 2] + 6
      local v, w, x, y = p * q, r * s, t * u, p / u
      c[i] = p + q * (r - s * (t + u * (v - w * (x + y))))
    end
  end },
  { "inner sum", float, function(c, a, b, n)
    local rows = { a, b, a, c, b }
    for j = 1, n do
      local sum = 0.0
      for k = 1, 5 do sum = sum + b[k] * rows[k][j] end
      c[j] = sum
    end
  end },
  { "convolution", float, function(c, a, b, n)
    for j = 1, n do
      local sum = 0.0
      for k = 1, 4 do sum = sum + b[k] * a[j + k] end
      c[j + 2] = sum
    end
  end },
}

for _, loop in ipairs(loops) do
  local name, entry, run = table.unpack(loop)
  local function check(c, a, b, n, k)
    absorb(pcall(run, c, a, b, n, k) and 1 or 2)
    for i = 1, 56 do absorb(c[i]) absorb(b[i]) end
    absorb(last)
  end
  local function fresh() return array(52, entry), array(52, entry), array(52, entry) end
  for n = 0, 40 do
    local c, a, b = fresh()
    check(c, a, b, n, n % 12)
  end
  for k = 0, 11 do
    local c, a, b = fresh()
    check(c, c, b, 40, k)
    check(a, b, a, 40, k)
    check(b, b, b, 40, k)
  end
  -- The code is still as it was compiled for the first of these, and has been changed by the later ones.
  for round, misfit in ipairs({ 7, 0.5, "3", false, {} }) do
    local c, a, b = fresh()
    a[9 + 3 * round] = misfit
    check(c, a, b, 40, round)
    c[20 + round] = nil
    check(setmetatable(c, { __newindex = function() absorb(round) end }), b, b, 40, round)
  end
  local c, a, b = fresh()
  check(c, a, b, 70, 0)
  print(name, hash)
  hash = 0
end
