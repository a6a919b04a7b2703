-- A sum that starts as an integer is one until the first float, wherever that comes, and may become one again.
local function total(list)
  local sum = 0
  for i = 1, #list do sum = sum + list[i] end
  return sum
end
local function restarting(list)
  local sum, count = 0, 0
  for i = 1, #list do
    sum = sum + list[i]
    count = count + (i % 7 == 0 and 0.5 or 1)
    if sum > 40 then sum = 0 end
  end
  return sum, count
end
local kinds = {}
for round = 1, 3000 do
  local list = {}
  for i = 1, 20 do list[i] = i end
  list[round % 25 + 1] = round % 25 < 20 and 0.5 or nil
  local sum, again, count = total(list), restarting(list)
  local key = math.type(sum) .. " " .. math.type(again) .. " " .. math.type(count)
  kinds[key] = (kinds[key] or 0) + sum + again + count
end
local lines = {}
for key, sum in pairs(kinds) do lines[#lines + 1] = key .. " " .. sum end
table.sort(lines)
print(table.concat(lines, "\n"))
print(total({ math.maxinteger, 1 }), total({ math.maxinteger, 1, 0.0 }), total({ -0.0 }), total({}))
