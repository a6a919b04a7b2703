-- Each thread has its own hook and its own place in the period, whichever kinds of hook the others have.
local function work()
  for round = 1, 20 do
    local sum = 0
    for i = 1, 2000 do
      sum = sum + math.abs(i)
    end
    coroutine.yield()
  end
end
local threads, counts = {}, {}
for index, setting in ipairs{{"", 0}, {"c", 0}, {"r", 0}, {"l", 0}, {"", 5000}, {"cr", 0}} do
  threads[index], counts[index] = coroutine.create(work), 0
  debug.sethook(threads[index], function() counts[index] = counts[index] + 1 end, setting[1], setting[2])
end
for _ = 1, 21 do
  for _, thread in ipairs(threads) do assert(coroutine.resume(thread)) end
end
print(counts[1], counts[2], counts[3], counts[4], counts[5] >= 40 and counts[5] <= 56, counts[6])

-- A hook can change its own kind, and a count hook's error leaves an endless loop or recursion.
local events = {}
debug.sethook(function()
  debug.sethook(function(event)
    events[#events + 1] = event
    if #events == 3 then debug.sethook() end
  end, "cr")
end, "", 2000)
while #events == 0 do type(events) end
type(events)
print(table.concat(events, " "))
local function forever() return forever() end
for _, endless in ipairs{forever, function() while true do end end} do
  local thread, calls = coroutine.create(endless), 0
  debug.sethook(thread, function() calls = calls + 1; assert(calls < 500, "enough") end, "", 10000)
  print(coroutine.resume(thread))
end
