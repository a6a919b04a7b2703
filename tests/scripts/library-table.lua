-- The table library, on plain tables and through metamethods.
local try = dofile "support/try.lua"
function after(action, list, ...)
  local result = action(list, ...)
  return table.concat(list, " "), result
end
-- A table that keeps its elements elsewhere, and the log of what was done to it.
function logged(action, list, ...)
  local log = {}
  action(setmetatable({}, {
    __len = function() return #list end,
    __index = function(_, key) log[#log + 1] = "get" .. key; return list[key] end,
    __newindex = function(_, key, value) log[#log + 1] = "set" .. key; list[key] = value end,
  }), ...)
  return table.concat(log, " ")
end
function tie_order(count)
  local list, order = {}, {}
  for index = 1, count do list[index] = { index = index, key = index * 7 % 3 } end
  table.sort(list, function(left, right) return left.key < right.key end)
  for index = 1, count do order[index] = list[index].index end
  return table.concat(order, " ")
end
try [=[
after(table.insert, { 1, 2 }, 3)
after(table.insert, { 1, 2 }, 1, 3)
after(table.insert, { 1, 2 }, 3, 3)
table.insert({ 1, 2 }, 4, 3)
table.insert({ 1, 2 }, 0, 3)
table.insert({})
table.insert({}, 1, 2, 3)
table.insert("text", 1)
table.insert(nil, 1)
after(table.remove, { 1, 2, 3 })
after(table.remove, { 1, 2, 3 }, 1)
after(table.remove, { 1, 2, 3 }, 4)
table.remove({}), table.remove({ [0] = "zero" }), table.remove({}, 1)
table.remove({ 1 }, 3)
table.remove({ 1 }, 0)
table.concat({ 1, "b", 2.5 }, ", "), table.concat({}, "x"), table.concat({ 1, 2, 3 }, 0, 2), table.concat({ 1 }, "", 2, 1)
table.concat({ 1, {} })
table.concat({ 1 }, "", 1, 2)
table.concat({ [math.maxinteger] = "end" }, "", math.maxinteger, math.maxinteger)
table.unpack({ 1, 2, 3 }, 2)
table.unpack({ 1, 2, 3 }, -1, 1)
table.unpack({}, 1, 1e7)
table.unpack({}, math.mininteger, math.maxinteger)
table.unpack("ab")
table.unpack()
table.pack().n, table.pack(nil, nil).n, #table.pack(1, nil, 3)
after(table.move, { 1, 2, 3 }, 1, 3, 2)
after(table.move, { 1, 2, 3 }, 2, 3, 1)
table.concat(table.move({ 1, 2, 3 }, 1, 3, 2, { 0 }))
table.move({}, 1, 2, math.maxinteger)
table.move({}, -1, math.maxinteger, 1)
table.move({}, 1, 2, 3, 4)
logged(table.insert, { 1, 2 }, 1, 0)
logged(table.remove, { 1, 2, 3 }, 1)
logged(table.concat, { 1, 2 })
logged(table.unpack, { 1, 2 })
logged(table.move, { 1, 2, 3 }, 1, 2, 2)
after(table.sort, { 3, 1.5, -2, math.maxinteger, 2^63 })
after(table.sort, { 0.0, 1.0, -0.0, -1.0, 0.0, -0.0 })
after(table.sort, { "b", "", "ab", "a" })
after(table.sort, { 1, 3, 2 }, function(left, right) return left > right end)
table.sort({ 1, "a" })
table.sort({ {}, {} })
table.sort({ 1, 2 }, 3)
table.sort({ 1 }, 3)
table.sort({ 1, 2, 3, 4, 5 }, function() return true end)
tie_order(5)
tie_order(40)
tie_order(150)
]=]
