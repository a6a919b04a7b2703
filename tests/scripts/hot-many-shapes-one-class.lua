-- Tables of many shapes find their own fields first, and then their class's, as those change.
local Class = { size = 1 }
Class.__index = Class
function Class:weigh() return self.size end
local aliases = { length = "size" }
local Aliased = {
  __index = function(t, key) return rawget(t, aliases[key] or "size") end,
  __newindex = function(t, key, value) rawset(t, aliases[key] or key, value) end,
}
local function make(i, class) return setmetatable({ ["k" .. i % 13] = i, size = i % 4 == 0 and i or nil }, class) end
local sum = 0
for round = 1, 4000 do
  local object, aliased = make(round, Class), make(round, Aliased)
  if round == 2500 then Class.size = 2 end
  if round % 700 == 0 then object.weigh = function() return 1000 end end
  if round > 3500 and round % 2 == 0 then object[1.5] = true end
  if round == 3800 then Aliased.__newindex = nil end
  local before = object.size
  object.size = before + 1
  aliased.length = round
  aliased["k" .. round % 3] = 1
  sum = sum + object:weigh() + before + object.size + (aliased.length or 0) + (aliased["k" .. round % 5] or 0)
end
print(sum)
