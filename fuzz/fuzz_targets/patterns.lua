-- The functions that match patterns must agree with one another.
local pattern, subject, replacement, start = ...
subject, start = subject or "", math.tointeger(tonumber(start or 1)) or 1

pcall(string.gsub, subject, pattern, replacement)
pcall(string.gsub, subject, pattern, { [replacement or 1] = true, a = "b" }, start)

local found, first, last, capture = pcall(string.find, subject, pattern, start)
local matched, text = pcall(string.match, subject, pattern, start)
if found and matched and pattern:find("[%^$*+?.(%[%%-]") then
  assert(text == (capture or first and subject:sub(first, last)))
end

local replaced, same, count = pcall(string.gsub, subject, pattern, "%0")
if replaced and pattern:sub(1, 1) ~= "^" then
  assert(same == subject)
  local iterated = pcall(function() for _ in subject:gmatch(pattern) do count = count - 1 end end)
  assert(not iterated or count == 0)
end
