-- A table whose mode changes while a cycle marks keeps the entries that its new mode keeps.
collectgarbage("incremental")
collectgarbage("stop")
local lost = 0
for steps = 1, 12 do
  collectgarbage()
  local ballast
  for _ = 1, 2000 do ballast = {ballast} end
  local weak = setmetatable({}, {__mode = "v"})
  for _ = 1, steps do collectgarbage("step", 1) end
  setmetatable(weak, {__mode = "k"})
  local keys = {}
  for i = 1, 5 do
    keys[i] = {}
    weak[keys[i]] = {i}
  end
  repeat until collectgarbage("step", 1)
  for i = 1, 5 do
    if not weak[keys[i]] then lost = lost + 1 end
  end
end
print("lost", lost)
