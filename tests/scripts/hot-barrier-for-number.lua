-- A number can be stored by a loop that has also stored objects.
local holder = { false, false, false }
local function fill(value, never)
  for i = 1, 3 do
    holder[i] = value
    if never then value = 0 end
  end
end
local function run(value)
  for _ = 1, 3 do
    fill(value)
    value = 5
  end
end
collectgarbage()
for i = 1, 20000 do assert(pcall(run, i % 2 == 0 and "text" or holder)) end
assert(holder[3] == 5)
