local inspect = require "perilune.inspect"
local layout, draw, heap = inspect.layout, inspect.draw, inspect.heap

do -- Records that receive the same names in the same order share a shape.
  local first, second, other = { x = 1, y = 2 }, { x = 3 }, { y = 1, x = 2 }
  second.y = 4
  assert(layout(first).shape.id == layout(second).shape.id and layout(first).shape.id ~= layout(other).shape.id)
  first.x = nil
  local shape = layout(first).shape
  assert(shape.used == 1 and shape.fields[1].key == "x" and shape.fields[1].value == nil)
  first[true] = false
  assert(layout(first).kind == "dictionary" and layout(first).shape == nil and layout(first).hash.used == 2)
end

do -- A removed key keeps its node, until the collector lets go of it.
  local t = { [{}] = 1 }
  local function has(state)
    for _, node in ipairs(layout(t).hash.nodes) do
      if node.state == state then return draw(t) end
    end
  end
  assert(has("used"):find("table: 0x"))
  collectgarbage("stop")
  t[next(t)] = nil
  assert(has("removed"):find("(removed)", 1, true))
  collectgarbage("restart")
  collectgarbage()
  assert(has("dead"):find("(dead)", 1, true) and not has("removed"))
end

do -- Keys and values stay text, and no metamethod is called.
  local loud = setmetatable({}, { __tostring = error, __name = "<name>", __index = error, __pairs = error })
  local t = { ["</text><script>"] = "\27[2J\n\255&\"", [loud] = ("x"):rep(1000) }
  assert(draw(t):find([["\x1b[2J\n\xff&\""]], 1, true) and draw(t):find('"' .. ("x"):rep(24) .. '"...', 1, true))
  local svg = draw(t, "svg")
  assert(svg:find("&lt;/text&gt;&lt;script&gt;", 1, true) and svg:find("xff&amp;", 1, true))
  assert(not svg:find("<script") and not svg:find("name") and not svg:find("[^\n -~]"))
  assert(draw(loud) == "record, " .. layout(loud).bytes .. " bytes\narray part: none\nfields: none")
end

do -- Pictures of big tables are abridged, and layouts are not.
  local t = {}
  for i = 1, 1000 do t[i], t[-i] = i, i end
  assert(#draw(t) < 5000 and #draw(t, "svg") < 50000 and draw(t):find("... and 992 more", 1, true))
  local whole = layout(t)
  assert(whole.array.used == 1000 and whole.array.size == 1024 and #whole.hash.nodes == 1024)
  assert(whole.bytes > 1024 * (9 + 24))
  for _, node in ipairs(whole.hash.nodes) do
    local at = node.key and whole.hash.nodes[node.main_position]
    while at and at ~= node do at = assert(whole.hash.nodes[at.next]) end
  end
end

do -- The heap's counts follow what is reachable.
  local function tables()
    local counts = heap()
    assert(counts.total.bytes > counts.table.bytes + counts.string.bytes and counts.thread.objects == 1)
    return counts.table.objects, counts.table.bytes
  end
  local kept, weak = false, setmetatable({}, { __mode = "v" })
  weak[1] = true
  local objects, bytes = tables()
  kept, weak[1] = { 1, 2, 3 }, {}
  local more_objects, more_bytes = tables()
  assert(more_objects == objects + 1 and more_bytes == bytes + layout(kept).bytes)
end

assert(select(2, pcall(layout, 1)):find("table expected, got number"))
assert(select(2, pcall(draw, {}, "png")):find("invalid option 'png'"))
