-- perilune examples/hello.lua [NAME]

local name = arg[1] or "moon"
print(("Hello, %s, from %s."):format(name, _VERSION))
