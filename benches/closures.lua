-- Makes and calls closures: counters, composition, and expressions compiled to trees of functions.

local function counter(step)
  local count = 0
  return function()
    count = count + step
    return count
  end
end

local function compose(outer, inner)
  return function(x) return outer(inner(x)) end
end

local function adder(amount)
  return function(x) return x + amount end
end

local function expression(depth)
  if depth == 0 then return function(x) return x end end
  local left, right = expression(depth - 1), expression(depth - 1)
  if depth % 2 == 0 then return function(x) return left(x) + right(x + 1) end end
  return function(x) return left(x) * right(x) % 1009 end
end

local total = 0
for i = 1, 600000 do
  local tick = counter(i % 10)
  tick()
  total = (total + compose(adder(tick()), adder(i))(1)) % 1000003
end

local evaluate = expression(6)
for x = 1, 60000 do total = (total + evaluate(x)) % 1000003 end
print(total)
