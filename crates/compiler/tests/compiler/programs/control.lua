local function count(n)
  while n > 0 do
    if n % 2 == 0 then break elseif not n then n = 1 else n = 2 end
  end
  for i = 1, n do
    local copy = i
    count = function() return copy, n end
    if copy then goto continue end
    n = nil
    ::continue::
  end
  repeat local again <close> = n until again
  for key, value in pairs(n) do
    if key then return value() end
    break
  end
end
