-- Places queens so that none attacks another, with a coroutine as the generator of solutions:
-- perilune examples/queens.lua [SIZE]

local size = math.tointeger(tonumber(arg[1] or 8)) or error("the size must be an integer")

-- Each mask has a bit for every square of this row that is attacked from one direction.
local function place(board, row, columns, left, right)
  if row > size then return coroutine.yield(board) end
  for column = 1, size do
    local bit = 1 << column
    if (columns | left | right) & bit == 0 then
      board[row] = column
      place(board, row + 1, columns | bit, (left | bit) << 1, (right | bit) >> 1)
    end
  end
end

local count = 0
for board in coroutine.wrap(function() place({}, 1, 0, 0, 0) end) do
  count = count + 1
  if count == 1 then
    for _, column in ipairs(board) do print((". "):rep(column - 1) .. "Q" .. (" ."):rep(size - column)) end
  end
end
print(count .. " solutions")
