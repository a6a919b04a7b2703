-- Watches tables being filled. With a folder, it also writes the pictures of docs/tables.md there:
-- perilune examples/tables.lua [docs/tables]

local inspect = require "perilune.inspect"
local folder = arg[1]

-- Hashes are seeded afresh in each run, so which keys collide has to be found out. The pictures call the keys that
-- are found "key A" to "key E", which is as wide as their five characters. They are floats, because integers in
-- so small a hash part are placed without the seed.
local names = {}

local function show(file, caption, t)
  local function draw(format) return (inspect.draw(t, format):gsub("%d+%.%d+", names)) end
  print(caption .. "\n" .. draw("text") .. "\n")
  if folder then
    local output <close> = assert(io.open(folder .. "/" .. file .. ".svg", "w"))
    assert(output:write(draw("svg")))
  end
end

local function main_position(key, size)
  local probe = { [key] = true }
  while inspect.layout(probe).hash.size < size do probe[math.random()] = true end
  for _, node in ipairs(inspect.layout(probe).hash.nodes) do
    if node.key == key then return node.main_position end
  end
end

local function find_key(among_four, among_eight)
  for hundredths = 1001, 9999, 2 do
    local key = hundredths / 100
    if not names[tostring(key)] and main_position(key, 4) == among_four and main_position(key, 8) == among_eight then
      return key
    end
  end
end

show("record", "A constructor with items and a field:", { 3, 2, 4, x = 10 })

local steps = {
  { file = "1-free", four = 2, eight = 2, caption = "Key A goes to its free main position:" },
  { file = "2-chained", four = 2, eight = 6, caption = "Key B collides with A, and is chained through last_free:" },
  { file = "3-moved", four = 4, eight = 4, caption = "Key C finds B in its main position, and moves it out:" },
  { file = "4-full", four = 4, eight = 4, caption = "Key D collides with C, and fills the last node:" },
  { file = "5-rehashed", four = 3, eight = 1, caption = "Key E finds no free node, and forces a rehash:" },
}
local five = {}
for number, step in ipairs(steps) do
  local key = find_key(step.four, step.eight)
  names[tostring(key)] = "key " .. string.char(64 + number)
  five[key] = 10 * number
  show(step.file, step.caption, five)
end

local backwards = {}
for key = 8, 4, -1 do
  backwards[key] = 10 * key
  local layout = inspect.layout(backwards)
  local array, hash = layout.array, layout.hash
  print(("t[%d] = %d    array part %d of %d    hash part %d of %d"):format(
    key, 10 * key, array.used, array.size, hash.used, hash.size))
end
show("to-array", "\nThe integer keys have moved to the array part:", backwards)
