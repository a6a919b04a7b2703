-- Control moves through a chain of coroutines whose stacks lie anywhere in memory, with and without extra arguments.
local function relay(source)
  return coroutine.wrap(function(...)
    while true do coroutine.yield((source(...)) + 1) end
  end)
end
local chain = coroutine.wrap(function(...) while true do coroutine.yield(select("#", ...)) end end)
for length = 1, 30 do
  chain = relay(chain)
  assert(chain(1, 2, 3) == length + 3)
end
print(chain())
