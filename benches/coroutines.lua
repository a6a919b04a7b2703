-- Pipelines of coroutines, and a generator that yields from deep inside a recursion.

local wrap, yield = coroutine.wrap, coroutine.yield

local function numbers(last)
  return wrap(function() for n = 1, last do yield(n) end end)
end

local function map(source, change)
  return wrap(function() for value in source do yield(change(value)) end end)
end

local function filter(source, keep)
  return wrap(function()
    for value in source do
      if keep(value) then yield(value) end
    end
  end)
end

local function bisect(low, high)
  if low > high then return end
  local middle = math.floor((low + high) / 2)
  bisect(low, middle - 1)
  yield(middle)
  bisect(middle + 1, high)
end

local function sum(source)
  local total = 0
  for value in source do total = (total + value) % 1000003 end
  return total
end

local tripled = map(numbers(1500000), function(n) return 3 * n + 1 end)
local even = filter(tripled, function(n) return n % 2 == 0 end)
print(sum(map(even, function(n) return n % 1000 end)), sum(wrap(function() bisect(1, 1000000) end)))
