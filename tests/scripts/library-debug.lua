-- The debug library, at its edges.
local try = dofile "support/try.lua"
local shared = 1
function sample(first, second, ...)
  local third = shared
  coroutine.yield()
  return third
end
function suspended() local thread = coroutine.create(sample); coroutine.resume(thread, "a", "b", "extra"); return thread end
function fields(info)
  local list = {}
  for key, value in pairs(info) do
    list[#list + 1] = key .. "=" .. ((type(value) == "table" or type(value) == "function") and type(value) or tostring(value))
  end
  table.sort(list)
  return table.concat(list, " ")
end
function events(mask, action)
  local log = {}
  debug.sethook(function(event, line) log[#log + 1] = event .. (line and ":" .. line or "") end, mask)
  action()
  debug.sethook()
  return table.concat(log, " ")
end
try [=[
fields(debug.getinfo(sample))
fields(debug.getinfo(print))
fields(debug.getinfo(suspended(), 1, "lnt"))
fields(debug.getinfo(suspended(), 0, "nS"))
fields(debug.getinfo(sample, "L").activelines)
debug.getinfo(100), debug.getinfo(-1)
debug.getinfo(1, "X")
debug.getinfo(1, ">")
debug.getinfo("x")
debug.getlocal(sample, 2), debug.getlocal(sample, 3), debug.getlocal(print, 1)
debug.getlocal(suspended(), 1, 3)
debug.getlocal(suspended(), 1, -1)
debug.getlocal(suspended(), 1, 20)
debug.getlocal(100, 1)
debug.setlocal(suspended(), 1, 1, "new"), debug.setlocal(suspended(), 1, 20, "new")
debug.getupvalue(sample, 1)
debug.getupvalue(sample, 9)
debug.setupvalue(sample, 1, 2), debug.setupvalue(sample, 9, 2)
debug.upvalueid(sample, 2) == debug.upvalueid(suspended, 1), debug.upvalueid(sample, 9)
debug.upvaluejoin(sample, 9, sample, 1)
debug.upvaluejoin(print, 1, sample, 1)
debug.getuservalue(1), debug.getuservalue(io.stdout, 2), debug.setuservalue(io.stdout, 1, 2)
debug.getmetatable(setmetatable({}, { __metatable = 1 })), debug.setmetatable(10, nil)
debug.getregistry()._LOADED == package.loaded
debug.traceback(suspended(), "message")
debug.traceback(suspended(), nil, 1)
debug.traceback(true), debug.traceback(12, 100)
debug.gethook()
events("crl", function() return math.abs(1) end)
]=]
