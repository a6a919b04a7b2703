-- Steps of any size finish a cycle in the end, and larger ones need fewer turns.
collectgarbage("incremental")
collectgarbage("stop")
local function turns(size)
  collectgarbage()
  for _ = 1, 100 do local _ = { {} } end
  local count = 0
  repeat count = count + 1 until collectgarbage("step", size)
  return count
end
turns(1) -- The first call may also pay for the memory of its own machine code.
print(turns(1) > turns(100), turns(0) > 0)
