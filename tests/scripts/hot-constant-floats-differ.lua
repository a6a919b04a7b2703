-- Two different floats are unequal, also when a loop could change one of them and never does.
local function is_target(value) return value == 2.5 end
local function run(change)
  local value, equal = 1.5, 0
  for _ = 1, 3 do
    if is_target(value) then equal = equal + 1 end
    for _ = 1, 2 do end
    if change then value = 2.5 end
  end
  return equal
end
local function count(value) if is_target(value) then return 1 end return 0 end
for i = 1, 20000 do count(i % 2 + 1.5) end
for i = 1, 20000 do assert(select(2, pcall(run, false)) == 0) end
