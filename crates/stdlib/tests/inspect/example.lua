local checkout, scratch = ...
local inspect = require "perilune.inspect"

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read("a")
end

-- Runs the example, noting the layout of each table as it is drawn.
local layouts, printed, draw = {}, {}, inspect.draw
function inspect.draw(t, format)
  if format == "svg" then layouts[#layouts + 1] = inspect.layout(t) end
  return draw(t, format)
end
function print(text) printed[#printed + 1] = text end
arg = { scratch }
dofile(checkout .. "/examples/tables.lua")

-- Each node as its key's letter, its main position and its successor. The values 10 to 50 tell the keys apart.
local function check_step(number, expected, last_free)
  local hash, nodes = layouts[number + 1].hash, {}
  for index, node in ipairs(hash.nodes) do
    nodes[index] = node.state == "free" and "."
      or string.char(64 + node.value // 10) .. node.main_position .. (node.next and ">" .. node.next or "")
  end
  assert(table.concat(nodes, " ") == expected, ("step %d: %s"):format(number, table.concat(nodes, " ")))
  assert(hash.last_free == last_free and hash.used == number and hash.size == #nodes, "step " .. number)
end
check_step(1, ". A2 . .", 4)
check_step(2, ". A2>4 . B2", 3)
check_step(3, ". A2>3 B2 C4", 2)
check_step(4, "D4 A2>3 B2 C4>1", 0)
check_step(5, "E1 A2 . D4>8 . B6 . C4", 7)

local record, moved = layouts[1], layouts[7]
assert(record.kind == "record" and record.array.size == 3 and record.array.used == 3 and record.array.inline)
assert(#record.shape.fields == 1 and record.shape.fields[1].key == "x" and record.shape.fields[1].value == 10)
assert(moved.array.size == 8 and moved.array.used == 5 and moved.hash.used == 0)

local page, pictures = read(checkout .. "/docs/tables.md"), 0
for file in page:gmatch("%(tables/(.-)%)") do
  local current = read(checkout .. "/docs/tables/" .. file) == read(scratch .. "/" .. file)
  assert(current, file .. " is out of date: run `perilune examples/tables.lua docs/tables`")
  pictures = pictures + 1
end
assert(pictures == #layouts, "docs/tables.md does not show every picture")
for block in page:gmatch("```text\n(.-)\n```") do
  assert(table.concat(printed, "\n"):find(block, 1, true), "examples/tables.lua does not print:\n" .. block)
end
