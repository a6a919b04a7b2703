local function class()
  local C = {}
  for i = 1, 40 do C["m" .. i] = print end
  C.__index = C
  return C
end

-- Each operation meets the metamethod only after it has been compiled without one.
local function exercise(C, other, change)
  local fields, items, lengths, equal = 0, 0, 0, 0
  local previous = setmetatable({}, C)
  for i = 1, 6000 do
    local object = setmetatable({}, i % 3 == 0 and other or C)
    object.x = i
    object[1] = i
    change(C, i)
    object.y = i
    object[2] = i
    fields = fields + (rawget(object, "x") and 1 or 0) + (rawget(object, "y") and 1 or 0)
    items = items + rawlen(object)
    lengths = lengths + #object
    if object == previous then equal = equal + 1 end
    previous = object
  end
  print(fields, items, lengths, equal)
end

local function ignore() end
local events = { __newindex = ignore, __len = function() return 7 end, __eq = function() return true end }

exercise(class(), class(), ignore)
for _, event in ipairs({ "__newindex", "__len", "__eq" }) do
  for _, other in ipairs({ class(), {}, false }) do
    exercise(class(), other or nil, function(C, i)
      if i == 4000 then C[event] = events[event] end
      if i == 5000 then C[event] = nil end
    end)
  end
end

local C = class()
local count = 0
for i = 1, 6000 do
  local object = setmetatable({}, C)
  object.a = 1
  C.__newindex = i > 5000 and ignore or nil
  object.b = 2
  if rawget(object, "b") then count = count + 1 end
end
print(count)
