-- Keeps 1,024 loaded functions that have run.
local body, kept, sum = ("x = x + #{x, y = x} "):rep(63), {}, 0
for i = 1, 1024 do
  kept[i] = load("local x = " .. i .. " " .. body .. "return x")
  for _ = 1, 11 do sum = sum + kept[i]() end
end
print(sum)
