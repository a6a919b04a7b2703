-- Endless recursion through pcall ends promptly, even when each level lengthens the message, and pcall works after it.
local function loop() assert(pcall(loop)) end
for _ = 1, 2 do
  local ok, message = pcall(loop)
  print(ok, message:match("stack overflow"))
end
local function nest(depth) return depth == 0 and "bottom" or select(2, pcall(nest, depth - 1)) end
print(nest(150))
local function guarded() assert(xpcall(guarded, function(message) return select(2, pcall(tostring, message)) end)) end
print((pcall(guarded)))
