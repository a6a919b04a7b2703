-- Calls a small C function in a loop.

local add = require("arithmetic").add
local total = 0
for i = 1, 30000000 do total = add(total, i) end
print(total)
