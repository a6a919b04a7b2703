-- The coroutine library, at its edges.
local try = dofile "support/try.lua"
function closing(handler)
  local thread = coroutine.create(function()
    local guard <close> = setmetatable({}, { __close = handler })
    coroutine.yield()
  end)
  coroutine.resume(thread)
  return thread
end
function finished() local thread = coroutine.create(function() end); coroutine.resume(thread); return thread end
try [=[
coroutine.create(1)
coroutine.wrap()
coroutine.resume(1)
coroutine.status()
coroutine.resume(finished())
coroutine.resume(coroutine.running())
coroutine.resume(coroutine.create(error), "stop")
coroutine.resume(coroutine.create(coroutine.yield), 1, nil)
coroutine.wrap(function() error("stop") end)()
coroutine.wrap(function() error({}) end)()
coroutine.wrap(function(outer) return coroutine.status(outer), coroutine.status(coroutine.running()) end)(coroutine.running())
coroutine.isyieldable(), coroutine.wrap(coroutine.isyieldable)(), coroutine.isyieldable(coroutine.create(print))
select(2, coroutine.running()), select(2, coroutine.wrap(coroutine.running)())
coroutine.yield()
coroutine.wrap(function() table.sort({ 1, 2 }, coroutine.yield) end)()
coroutine.close(finished()), coroutine.close(closing(function() end))
coroutine.close(closing(function() error("in close", 0) end))
coroutine.close(coroutine.running())
coroutine.wrap(coroutine.close)(coroutine.running())
]=]
