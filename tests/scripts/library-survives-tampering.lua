-- Whatever the debug library does to a native function's frame or upvalues, it ends with a result or an error.
local function spoil_caller(replacement)
  for index = 1, 6 do debug.setlocal(3, index, replacement) end
end
local finished = 0
for _, replacement in ipairs({ "", ("x"):rep(50), 5, false, {}, type }) do
  local function spoil() spoil_caller(replacement); return "%1" end
  local spoiler = setmetatable({}, { __tostring = spoil, __index = spoil, __newindex = spoil, __len = function() return 3 end })
  for _, attempt in ipairs({
    function() string.gsub(("ab"):rep(40), "(a)()", spoil) end,
    function() string.gsub(("ab"):rep(40), "a", spoiler) end,
    function() string.format("%s and %5s and %d", spoiler, spoiler, 1) end,
    function() table.concat(spoiler, ", ") end,
    function() table.sort({ 5, 4, 3, 2, 1 }, spoil) end,
    function() table.insert(spoiler, 1, 0) end,
    function() table.remove(spoiler, 1) end,
    function() table.unpack(spoiler) end,
    function() os.time(spoiler) end,
    function() local calls = 0; load(function() calls = calls + 1; spoil_caller(replacement); return calls < 3 and " " or nil end) end,
  }) do
    pcall(attempt)
    finished = finished + 1
  end
  for index = 1, 3 do
    for _, iterator in ipairs({ ("abc"):gmatch("()."), io.tmpfile():lines("n", "l"), coroutine.wrap(function() end) }) do
      debug.setupvalue(iterator, index, replacement)
      pcall(iterator)
      finished = finished + 1
    end
  end
end
print(finished)
-- The metatable of files does not make a file of another userdata.
local _, generator = debug.getupvalue(math.random, 1)
debug.setmetatable(generator, getmetatable(io.stdout))
print(io.type(generator), (pcall(generator.write, generator, "text")))
debug.setupvalue(math.random, 1, io.stdout)
print((pcall(math.random)))
