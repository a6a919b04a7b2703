-- Evaluates each line of a text as a list of expressions, and prints it with its values or its error.
local function show(value)
  if type(value) == "string" then
    return (("%q"):format(value):gsub("\\\n", "\\n"):gsub("[\128-\255]", function(byte) return "\\" .. byte:byte() end))
  elseif type(value) == "number" or type(value) == "boolean" or value == nil then
    return tostring(value)
  end
  return "<" .. type(value) .. ">"
end

return function(lines)
  for line in lines:gmatch("[^\n]+") do
    local results = table.pack(pcall(assert(load("return table.pack(" .. line .. ")", "=line"))))
    local shown = {}
    if results[1] then
      for index = 1, results[2].n do shown[index] = show(results[2][index]) end
    else
      shown[1] = "error " .. show(results[2])
    end
    print(line .. "  --> " .. table.concat(shown, ", "))
  end
end
