-- Guesses and shapes must not make small objects large.
local layout = require("perilune.inspect").layout

local function setters(count)
  local all = {}
  for index = 1, count do all[index] = load(("local o = ... o.field%d = true"):format(index)) end
  return all
end

-- A helper that has made big objects first goes on to make small ones.
for _, case in ipairs({ { fields = 30, items = 0 }, { fields = 8, items = 8 }, { fields = 0, items = 8 } }) do
  local new = load("return {}")
  for _ = 1, 100 do
    local big = new()
    for _, set in ipairs(setters(case.fields)) do set(big) end
    for index = 1, case.items do big[index] = true end
  end
  assert(layout(new()).bytes <= 120, layout(new()).bytes)
end

-- Stores that seldom run take little room in the objects that skip them.
local stores = {}
for index = 1, 30 do stores[index] = ("o.option%d = true"):format(index) end
for _, form in ipairs({ "if ... then %s end", "if not ... then return o end %s", "for _ = 1, ... or 0 do %s end" }) do
  local new = load("local o = {} " .. form:format(table.concat(stores, " ")) .. " return o")
  assert(layout(new()).bytes <= 96, form)
  assert(new(1).option30)
end

-- Stores that always run are all foreseen.
local whole = layout(load("local o = { first = ... or 1 } " .. table.concat(stores, " ") .. " return o")())
assert(whole.shape.inline and whole.shape.size == 31)

-- Fields that come in ever new orders get a bounded number of shapes.
local set, seed, kept, shapes, count = setters(24), 1, {}, {}, 0
for index = 1, 20000 do
  local object = {}
  for _ = 1, 6 do
    seed = seed * 16807 % 2147483647
    set[seed % 24 + 1](object)
  end
  kept[index] = object
  local shape = layout(object).shape
  if shape and not shapes[shape.id] then shapes[shape.id], count = true, count + 1 end
end
assert(count < 7000, count)

-- A layout that is common still gets its shapes afterwards.
local late, object = load("local o = ... o.late, o.comer = 1, 2")
for _ = 1, 2000 do
  object = {}
  late(object)
end
assert(layout(object).kind == "record" and #kept == 20000)

-- A chain that has lost its last shapes goes on with other names.
local function chain(...)
  local record = {}
  for index, name in ipairs({ ... }) do record["chained " .. name] = index end
  return record
end
kept = nil
collectgarbage()
local short = chain("a", "b")
chain("a", "b", "c", "d")
collectgarbage()
collectgarbage()
local long = chain("a", "b", "d", "e", "f", "g", "h", "i", "j", "c")
assert(layout(long).kind == "record" and long["chained d"] == 3 and long["chained c"] == 10)
assert(short["chained b"] == 2 and short["chained c"] == nil and short["chained d"] == nil)

-- Shapes that have died unshared are not made afresh after each of the collector's own cycles.
local setters = {}
for n = 1, 200 do setters[n] = load(("local o = ... o.waste%d = 1"):format(n)) end
local function records_among(objects)
  local records = 0
  for _ = 1, objects do
    local scrambled = {}
    for _ = 1, 5 do setters[math.random(#setters)](scrambled) end
    if layout(scrambled).kind == "record" then records = records + 1 end
  end
  return records
end
local at_first = records_among(8000)
for _ = 1, 2 do repeat until collectgarbage("step") end
assert(records_among(8000) < at_first / 2)
