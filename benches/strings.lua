-- Builds text by concatenation, by formatting into a buffer and byte by byte, then reads it back.

local function records(count)
  local lines = {}
  for i = 1, count do
    local name = "item" .. i % 1000 .. "-" .. string.rep("x", i % 5)
    lines[#lines + 1] = string.format("%s,%d,%s", name, i * 7 % 1013, name:upper())
  end
  return table.concat(lines, "\n")
end

local function rotate(text)
  local letters = {}
  for i = 1, #text do
    local byte = text:byte(i)
    letters[i] = byte >= 97 and byte <= 122 and string.char((byte - 84) % 26 + 97) or text:sub(i, i)
  end
  return table.concat(letters)
end

local checksum = 0
for round = 1, 40 do
  local text = rotate(records(5000 + round))
  for name, number in text:gmatch("([%w-]+),(%d+),") do
    checksum = (checksum * 31 + #name + tonumber(number)) % 1000003
  end
  checksum = checksum + select(2, text:gsub("k+", "<%0>"))
end
print(checksum)
