-- Debian's compiled modules, each used for what asks most of the C interface. `.ci/c-modules` runs this with busted.

describe("LPeg", function()
  local lpeg = require("lpeg")

  it("builds nested captures", function()
    local list = lpeg.P({ "(" * lpeg.Ct((lpeg.R("09") / tonumber + lpeg.V(1)) ^ 0) * ")" })
    assert.same({ 1, { 2, { 3 } }, 4 }, list:match("(1(2(3))4)"))
  end)

  it("grows a buffer while it calls Lua", function()
    local doubled = lpeg.Cs((lpeg.P(1) / function(letter) return letter:rep(2) end) ^ 0)
    assert.equal(("aabb"):rep(1000), doubled:match(("ab"):rep(1000)))
  end)

  it("lets an error through from a capture", function()
    local thrown = {}
    assert.equal(thrown, select(2, pcall(lpeg.match, lpeg.Cmt(1, function() error(thrown) end), "x")))
  end)
end)

describe("lua-cjson", function()
  local cjson = require("cjson")

  it("decodes what it encodes", function()
    local value = { list = { 1, "two", { deep = true } }, text = ("long\n"):rep(100), none = cjson.null }
    assert.same(value, cjson.decode(cjson.encode(value)))
  end)

  it("raises errors, or returns them", function()
    assert.error_matches(function() cjson.decode("[1,") end, "Expected value")
    assert.is_nil((require("cjson.safe").decode("[1,")))
  end)
end)

describe("LuaFileSystem", function()
  local lfs = require("lfs")

  it("lists a folder and locks a file of the io library", function()
    local folder = os.tmpname()
    assert(os.remove(folder) and lfs.mkdir(folder))
    local file, names = assert(io.open(folder .. "/only", "w")), {}
    assert.is_true(lfs.lock(file, "w"))
    file:close()
    for name in lfs.dir(folder) do names[name] = true end
    assert.same({ ["."] = true, [".."] = true, only = true }, names)
    assert(os.remove(folder .. "/only") and lfs.rmdir(folder))
  end)
end)

describe("LuaSocket", function()
  local socket = require("socket")

  it("sends a long line to a server of its own", function()
    local server = assert(socket.bind("127.0.0.1", 0))
    local client = assert(socket.connect("127.0.0.1", (select(2, server:getsockname()))))
    local accepted, line = assert(server:accept()), ("0123456789"):rep(3000)
    assert(client:send(line .. "\n"))
    assert.equal(line, accepted:receive())
    for _, each in ipairs({ client, accepted, server }) do each:close() end
  end)
end)

describe("luv", function()
  local uv = require("luv")

  it("resumes a coroutine from a timer", function()
    local timer, woken = uv.new_timer(), nil
    coroutine.wrap(function()
      local running = coroutine.running()
      timer:start(1, 0, function() coroutine.resume(running, "rang") end)
      woken = coroutine.yield()
      timer:close()
    end)()
    uv.run()
    assert.equal("rang", woken)
  end)

  it("runs work in states on other threads", function()
    local total = 0
    local work = uv.new_work(function(n) return #("x"):rep(n) end, function(length) total = total + length end)
    for n = 1, 10 do work:queue(n) end
    uv.run()
    assert.equal(55, total)
  end)
end)

describe("cqueues", function()
  local cqueues, socket = require("cqueues"), require("cqueues.socket")

  it("switches between coroutines that wait in C", function()
    local loop, heard, near, far = cqueues.new(), nil, socket.pair()
    loop:wrap(function() heard = near:read("*l") end)
    loop:wrap(function()
      cqueues.sleep(0.001)
      far:write("over\n"):flush()
    end)
    assert(loop:loop())
    assert.equal("over", heard)
  end)

  it("reports a coroutine's error", function()
    local loop = cqueues.new()
    loop:wrap(function() error("lost", 0) end)
    local finished, why = loop:loop()
    assert.same({ false, "lost" }, { finished, why })
  end)

  it("starts a state on another thread", function()
    local thread, pipe = require("cqueues.thread").start(function(pipe, word) pipe:write(word:upper(), "\n"):flush() end, "echo")
    assert.equal("ECHO", pipe:read("*l"))
    assert(thread:join())
  end)
end)
