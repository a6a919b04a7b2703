-- Tries 3,000 patterns in turn on a very short subject.
local patterns, found = {}, 0
for i = 1, 3000 do patterns[i] = "[%w_]+" .. i .. "[^,;]-[a-f]$" end
for _ = 1, 1000 do
  for i = 1, #patterns do
    if ("ab"):find(patterns[i]) then found = found + 1 end
  end
end
print(found)
