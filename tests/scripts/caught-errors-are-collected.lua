local weak = setmetatable({}, { __mode = "v" })
local function fail()
  local object = {}
  weak[1] = object
  error(object)
end

local catchers = {
  function() pcall(fail) end,
  function() xpcall(fail, function(object) return object end) end,
  function() coroutine.resume(coroutine.create(fail)) end,
  function() pcall(coroutine.wrap(fail)) end,
  function() load(fail) end,
  function()
    local thread = coroutine.create(function()
      local _ <close> = setmetatable({}, { __close = fail })
      coroutine.yield()
    end)
    coroutine.resume(thread)
    coroutine.close(thread)
  end,
}
for index, catch in ipairs(catchers) do
  catch()
  collectgarbage()
  print(index, weak[1])
end

-- An error that is caught while another is being raised leaves that one as it is.
local function catch_another() pcall(fail) end
print(pcall(function()
  local _ <close> = setmetatable({}, { __close = catch_another })
  error("outer", 0)
end))
print(xpcall(error, function(message) catch_another() return message end, "handled"))
