-- Loads and stores go along chains of any depth, whatever the links are made of, and see each change to them.
local function chain(root, depth)
  local links = { [0] = root }
  for level = 1, depth do
    local link = level % 3 == 0 and { [true] = level } or level % 3 == 1 and { level = level } or {}
    local metatable = { __index = links[level - 1], __newindex = links[level - 1] }
    if level % 5 == 0 then metatable = { __newindex = links[level - 1], other = 1, __index = links[level - 1] } end
    if level % 7 == 0 then metatable[0.5] = "makes it a dictionary" end
    links[level] = setmetatable(link, metatable)
  end
  return links[depth], links
end

local function use(object, name)
  for _ = 1, 120 do
    object.count = object.count + 1
    object[name] = object[name] + 1
    object[1] = object[1] + 1
  end
  return object.count, object[name], object[1], object.absent
end

for _, depth in ipairs({ 1, 8, 9, 33, 200 }) do
  local root = { 0, count = 0, computed = 0 }
  local top, links = chain(root, depth)
  print(depth, use(top, "computed"))
  rawset(links[depth // 2 + 1], "count", 1000)
  print(root.count, use(top, "computed"))

  -- A function at the end gets the last table of the chain.
  local store, last = { 0, count = 0, computed = 0 }, {}
  setmetatable(last, {
    __index = function(self, key) return assert(self == last) and store[key] end,
    __newindex = function(self, key, value) store[key] = assert(self == last) and value end,
  })
  print(use(chain(last, depth), "computed"))
end

local loop = {}
setmetatable(loop, { __index = loop, __newindex = loop })
for _ = 1, 10 do
  local _, loading = pcall(function() return loop.name end)
  local _, storing = pcall(function() loop.name = 1 end)
  assert(loading:find("'__index' chain too long") and storing:find("'__newindex' chain too long"))
end
