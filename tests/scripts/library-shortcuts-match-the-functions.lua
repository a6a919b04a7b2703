-- A standard function does the same whether an instruction calls it, which may take a shortcut, or pcall does.
local function samples()
  local inheriting = setmetatable({ 1, 2 }, { __index = { [3] = 3 }, __pairs = function() return 1, 2, 3 end, __metatable = 4 })
  return table.pack(
    nil, false, 0, 1, 2, 3, -1, 255, 256, math.mininteger, 1.0, -0.0, -2.5, 2^53, 1e19, -1 / 0, 0 / 0, "", "#", "ab", "2",
    {}, { 1, 2 }, { 1, nil, 3 }, { 1, 2, [5] = 5 }, setmetatable({ 1 }, {}), inheriting
  )
end
local function describe(ok, ...)
  if not ok then return "error" end
  local parts = table.pack(...)
  for index = 1, parts.n do
    local value = parts[index]
    parts[index] = type(value) ~= "table" and tostring(value)
      or ("{%s %s %s %s}"):format(type(value[1]), type(value[2]), type(value[3]), type(value[4]))
  end
  return table.concat(parts, ",")
end
local function by_instruction(action, ...)
  local results = table.pack(action(...))
  return table.unpack(results, 1, results.n)
end
local count = 0
local function compare(action, first, second, arguments)
  local ours, theirs = samples(), samples()
  local expected = describe(pcall(action, table.unpack({ theirs[first], theirs[second], theirs[second] }, 1, arguments)))
  local actual = describe(pcall(by_instruction, action, table.unpack({ ours[first], ours[second], ours[second] }, 1, arguments)))
  assert(actual == expected and describe(true, ours[first]) == describe(true, theirs[first]), actual .. " ~= " .. expected)
  count = count + 1
end
local total = samples().n
for _, action in ipairs({
  type, assert, select, pairs, ipairs, getmetatable, math.abs, math.floor, math.sqrt, string.len, string.byte, string.char,
  table.remove, table.unpack,
}) do
  for first = 1, total do compare(action, first, 1, 1) end
end
for second = 1, total do
  for first = 1, 17 do
    compare(math.max, first, second, 2)
    compare(math.min, first, second, 2)
  end
  for first = 18, total do compare(table.insert, first, second, 2) end
  for _, action in ipairs({ assert, string.byte, string.sub }) do
    compare(action, 20, second, 2)
    compare(action, 20, second, 3)
  end
  compare(select, second, 4, 3)
end
print(count)
