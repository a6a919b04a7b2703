-- What is quoted or packed must read back.
local format, values = ..., { select(2, ...) }
for index, text in ipairs(values) do
  local value = tonumber(text) or text
  assert(load("return " .. ("%q"):format(value))() == value)
  values[index] = value
end

pcall(string.format, format, table.unpack(values))
pcall(string.unpack, format, table.unpack(values))

local packs, packed = pcall(string.pack, format, table.unpack(values))
if packs and #packed < 10000 then
  local fixed, size = pcall(string.packsize, format)
  assert(not fixed or size == #packed)
  local unpacked = table.pack(string.unpack(format, packed))
  assert(unpacked[unpacked.n] == #packed + 1 and string.pack(format, table.unpack(unpacked)) == packed)
end
