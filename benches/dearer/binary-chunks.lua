-- Loads a small binary chunk again and again, and runs it once each time.
local chunk, sum = string.dump(load("local a = ... return function() return a + 1 end")), 0
for i = 1, 300000 do sum = sum + load(chunk)(i)() end
print(sum)
