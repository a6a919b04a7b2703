-- A coroutine that closes itself runs its __close handlers and ends, whatever calls it is under.
local function run(handler)
  local thread = coroutine.create(function()
    local outer <close> = setmetatable({}, { __close = function(...) print("outer", select("#", ...), (select(2, ...))) end })
    local inner <close> = setmetatable({}, { __close = handler })
    string.gsub("a", "a", function() pcall(coroutine.close) end)
    print("not reached")
  end)
  print(coroutine.resume(thread))
  print(coroutine.status(thread))
end
run(function() print("inner") end)
run(function() error(200) end)
print(select("#", coroutine.wrap(coroutine.close)()))
