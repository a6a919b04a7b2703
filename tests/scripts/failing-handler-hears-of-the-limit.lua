-- A message handler that keeps failing is called with its own errors, and at the limit with "C stack overflow".
local function count_down(left)
  if type(left) ~= "number" then return left end
  if left == 0 then return "end" end
  error(left - 1)
end
print(xpcall(error, count_down, 100))
print(xpcall(error, count_down, 1000))
print(xpcall(error, error))
