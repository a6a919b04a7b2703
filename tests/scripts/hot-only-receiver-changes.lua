-- A method that has had one receiver sees that object change, and sees others.
local Counter = {}
Counter.__index = Counter
function Counter:bump(depth)
  self.count = self.count + self.step + (self.bonus or 0)
  if depth > 0 then self:bump(depth - 1) end
  return self.count
end
local function new(step) return setmetatable({ count = 0, step = step }, Counter) end
local counter, sum = new(1), 0
local changes = {
  function() counter.step = 2 end,
  function() counter.bonus = 3 end,
  function() counter.bump = function(self) self.bump = nil return -1 end end,
  function() counter.bonus = nil Counter.bonus = 0.5 end,
  function() setmetatable(counter, { __index = { bump = Counter.bump } }) end,
  function() counter[true] = "no longer a record" end,
  function() counter = new(7) collectgarbage() end,
}
for round = 1, 8000 do
  local change = round % 1000 == 0 and changes[round // 1000]
  if change then change() end
  sum = sum + select(2, pcall(counter.bump, counter, 5))
end
print(sum, counter.count)
