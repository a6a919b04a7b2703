-- Fills many small tables in many orders, and prints a digest of what `#` and `pairs` then give for each family.
-- Each is made at a site that has learnt nothing, and at one that has made longer lists. `show` hears of every table.
local show = ...

local FILL = [=[
  local keys = ...
  local t = {}
  for index = 1, #keys do t[keys[index]] = index end
  return t
]=]
local COPY = [[
  local t = {}
  for index = 1, select("#", ...) do t[index] = select(index, ...) end
  return t
]]
local trained_fill, trained_copy = load(FILL), load(COPY)
for _ = 1, 100 do
  trained_fill({ 1, 2, 3, 4, 5, 6, 7, 8 })
  trained_copy(1, 2, 3, 4, 5, 6, 7, 8)
end

local function describe(t)
  local keys = {}
  for key in pairs(t) do keys[#keys + 1] = key end
  return #t .. ": " .. table.concat(keys, " ")
end

local function family(name, each)
  local digest, count = 0, 0
  each(function(input, t, twin)
    local text = describe(t)
    if twin then assert(describe(twin) == text, name .. " " .. input) end
    if show then show(name, input, text) end
    for index = 1, #text do digest = (digest * 31 + text:byte(index)) % 1000000007 end
    count = count + 1
  end)
  print(name, count, digest)
end

local function fill(check, keys) check(table.concat(keys, ","), load(FILL)(keys), trained_fill(keys)) end

local function range(first, last, step)
  local keys = {}
  for key = first, last, step do keys[#keys + 1] = key end
  return keys
end

family("runs", function(check)
  for low = 0, 4 do
    for high = low, 40 do
      for step = 1, 2 do
        fill(check, range(low, high, step))
        fill(check, range(high, low, -step))
      end
    end
  end
end)

family("orders", function(check)
  local keys, used = {}, {}
  local function extend()
    fill(check, keys)
    if #keys == 4 then return end
    for key = 1, 6 do
      if not used[key] then
        keys[#keys + 1], used[key] = key, true
        extend()
        keys[#keys], used[key] = nil, nil
      end
    end
  end
  extend()
end)

-- Calls `visit` with every list of ones and nils up to some length.
local function hole_patterns(longest, visit)
  for count = 1, longest do
    for bits = 0, (1 << count) - 1 do
      local texts = {}
      for index = 1, count do texts[index] = bits >> (index - 1) & 1 == 1 and "1" or "nil" end
      local list = table.concat(texts, ",")
      visit(list, load("return " .. list)())
    end
  end
end

family("copies", function(check)
  hole_patterns(8, function(list, ...) check(list, load(COPY)(...), trained_copy(...)) end)
end)

family("constructors", function(check)
  local function three(a, b, c) return { a, b, c } end
  for _ = 1, 300 do three(1, 2, 3) end
  hole_patterns(7, function(list, ...)
    check(list, load("return {" .. list .. "}")(), select("#", ...) == 3 and three(...))
    check(list, { ... })
    local packed = table.pack(...)
    packed.n = nil
    check(list, packed)
  end)
end)
