-- A variable has the type of its last value, even if a collection ran while it held another.
local sink = {}
local function run(value, passes)
  local first = value + 1
  value = false
  for i = 1, passes do sink[1] = { i } end
  value = first
  return (select(2, debug.getlocal(1, 1)))
end
for i = 1, 3000 do assert(select(2, pcall(run, i, 100)) == i + 1) end
