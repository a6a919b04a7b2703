-- A function that keeps many new tables across many guards compiles in bounded time and memory.
local steps = ("list = { next = list } source = source.next "):rep(2000)
local run = load("return function(source, list) " .. steps .. " return 1 end")()
local ring = {}
ring.next = ring
for i = 1, 4000 do assert(run(ring) == 1) end
