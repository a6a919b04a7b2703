-- Tail calls that compiled code makes a loop of keep their arguments, their results and their traceback.
local skip
local function keep(limit, n, ...)
  if n == nil or n % 5 == 0 then return n, ... end
  return skip(limit, n)
end
local function step(limit, n)
  if n == 1234567 then error(debug.traceback("here"):gsub("\n%s*%[C%].*", ""), 0) end
  if n < limit then return n + 1, n * 2 end
end
function skip(limit, n, spare)
  assert(spare == nil or n == 0)
  return keep(limit, step(limit, n))
end
local function run(limit, from)
  local sum = 0
  for n, double in skip, limit, from do sum = sum + n + double end
  return sum
end
local sum = 0
for round = 1, 2000 do sum = sum + run(round % 40, 0) + select("#", skip(round % 9, 0, true)) end
print(sum)
local _, trace = pcall(run, math.maxinteger, 1234000)
print(select(2, trace:gsub("tail calls", "")), trace:match("^here") ~= nil)

local function last(text) return text:find("(%a)(%a?)", 2) end
local counts = 0
for round = 1, 3000 do
  local first, final, a, b, none = last(round % 3 == 0 and "12" or "moon")
  counts = counts + (first or 0) + (final or 0) + #(a or "") + #(b or "") + select("#", last("x" .. round % 2 * 10 .. "y"))
  assert(none == nil)
end
print(counts)
