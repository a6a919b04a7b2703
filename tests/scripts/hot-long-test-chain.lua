-- A long run of tests with a known outcome compiles in bounded stack.
local run = load("local flag = false " .. ("if flag then end "):rep(14000) .. " return 1")
for i = 1, 1500 do assert(run() == 1) end
