-- A generic loop closes its closing value after a collection in an inner loop, also without debug information.
local function run(list, count, closer, source)
  for _ in next, source, nil, closer do
    while count < 300000 do
      count = count + 1
      list[count] = count
    end
    return
  end
end
local closed = 0
local closer = setmetatable({}, { __close = function() closed = closed + 1 end })
local stripped = load(string.dump(run, true))
for _ = 1, 5 do stripped({}, 0, closer, { 1 }) end
assert(closed == 5)
