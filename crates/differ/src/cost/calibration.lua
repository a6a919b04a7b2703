-- Prints the pace at which the functions in `steps` take equal shares of about a tenth of a second: the number
-- of frames, and then each function's steps in a frame. Powers of two keep a seed's pace much the same between runs.

local function power_of_two(least)
  local power = 1
  while power < least do power = 2 * power end
  return power
end

-- How many calls of `step` fit in the time.
local function calls_in(seconds, step)
  local done, start = 0, os.clock()
  repeat
    local last = done + done // 4 + 1
    for i = done + 1, last do step(i) end
    done = last
  until os.clock() - start >= seconds
  return done * seconds / (os.clock() - start)
end

local shares, fewest = {}, math.huge
for part, step in ipairs(steps) do
  shares[part] = #steps > 1 and calls_in(0.02, step) or 1
  fewest = math.min(fewest, shares[part])
end
for part = 1, #shares do shares[part] = power_of_two(shares[part] / fewest / math.sqrt(2)) end

local frames = calls_in(0.08, function(frame)
  for part = 1, #steps do
    local step, share = steps[part], shares[part]
    for i = (frame - 1) * share + 1, frame * share do step(i) end
  end
end)
print(power_of_two(frames), table.unpack(shares))
