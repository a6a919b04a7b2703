-- Levels are found in deep stacks of frames of every kind, and names at the end of long functions.
local steps = {}
local function go(depth, ...) return (steps[depth % 7 < 4 and 1 or depth % 7 - 2](depth - 1, ...)) end
steps[1] = function(depth)
  if depth > 0 then return (go(depth)) end
  local lines, level = 0, 1
  while debug.getinfo(level, "f").func ~= steps.start do
    lines, level = lines + level * debug.getinfo(level, "l").currentline, level + 1
  end
  return level .. " " .. lines
end
steps[2] = function(depth, ...) return (go(depth, 1, 2, ...)) end
steps[3] = function(depth) return (select(2, assert(pcall(go, depth)))) end
steps[4] = function(depth) return (setmetatable({}, {__index = function() return (go(depth)) end}).x) end
function steps.start() return (go(301)) end
print(steps.start())

local function same(depth) if depth == 0 then return debug.getlocal(151, 1) end; local a, b = same(depth - 1); return a, b end
print(same(200))

local filler = ("t.a = 1 if t.b then t.c = t.a + 1 end "):rep(500)
for _, ending in ipairs{"t.missing.field = 1", "t.f()", "t:m()", "return (t.b or t.c).x", "return #t[1]", "g.x = 1"} do
  local chunk = load("local t = {} " .. filler .. ending, "=long")
  print(select(2, pcall(chunk)))
end
