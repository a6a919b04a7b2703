-- A loop over `next` visits each key once, even where it has only ever run over a callable table before.
local callable = setmetatable({}, { __call = function(_, last, index)
  index = (index or 0) + 1
  if index <= last then return index, index end
end })
local function count(iterator, state)
  local visits = 0
  for _, value in iterator, state do
    visits = visits + 1
    local _ = value + 1
  end
  return visits
end
assert(count(callable, 50000) == 50000)
local list = {}
for i = 1, 100 do list[i] = i end
list[50] = 0.5
assert(count(next, list) == 100)
