//! The kinds of workload. Each is the body of a function that builds its data and returns a *step*, which the program
//! calls with 1, 2, 3 and so on. A phrase between backquotes is a hole:
//!
//! | Hole | Becomes |
//! |---|---|
//! | `count NAME MOST` | A [size](super::sizes) up to `MOST`, or to about a million for `any` |
//! | `bytes NAME MOST` | The length of a string |
//! | `number NAME MOST` | A size that takes no memory |
//! | `one NAME a\|b\|c` | One of the alternatives |
//! | `object`, `order`, … | An option of that [menu](super::menus) |
//!
//! The product of a template's counts and lengths is bounded, so nested sizes fit in memory.
//!
//! A step keeps the live data bounded, however often it is called. It adds to `sum` only what the language defines,
//! so nothing that depends on the order of a table or on when the collector runs. It may use `random` and `list`
//! from `prelude.lua`.

/// A name, and Lua code with holes.
pub type Template = (&'static str, &'static str);

/// Statements that change the conditions under which any kind runs.
#[rustfmt::skip]
pub const SURROUNDINGS: &[Template] = &[
    ("collector", "`setting`"),
    ("idle_heap", r#"
`object`
world = list(`count objects any`, make)"#),
];

#[rustfmt::skip]
pub const KINDS: &[Template] = &[
    // Lifetimes.
    ("garbage", r#"
`object`
`lifetime`
return function(i)
  keep(i, make(i))
  sum = sum + 1
end"#),
    ("levels", r#"
`object`
local objects = `count objects any`
local level = list(objects, make)
return function(i)
  if `one drops_first true|false` then level = nil end
  level = list(objects, make)
  sum = sum + #level
end"#),
    ("phases", r#"
local objects, longest = `count objects any`, `bytes longest 20000`
local kept, count = {}, 0
return function(phase)
  local padding = ("x"):rep(phase * 16 % longest)
  local batch = list(objects, function(n) return padding .. phase * objects + n end)
  for n = 1, objects, `number period 1100` do
    count = count + 1
    kept[count % objects + 1] = batch[n]
  end
  sum = sum + #batch[1]
end"#),
    ("trees", r#"
local function tree(nodes)
  if nodes == 0 then return nil end
  return {left = tree(nodes // 2), right = tree((nodes - 1) // 2), nodes = nodes}
end
local nodes = `count nodes any`
`lifetime`
return function(i)
  local root = tree(nodes)
  keep(i, root)
  sum = sum + root.nodes
end"#),

    // Stores into old objects.
    ("stores", r#"
`object`
`key`
`order`
local keys = list(`count keys any`, key)
local tables = list(`count tables any`, function(n)
  local entries = {}
  for k = 1, #keys do entries[keys[k]] = n end
  return entries
end)
return function(i)
  local entries = tables[pick(i, #tables)]
  local name = keys[pick(i // #tables, #keys)]
  sum = sum + #type(entries[name])
  entries[name] = make(i)
end"#),
    ("one_table", r#"
`object`
`key`
`order`
local keys, entries = list(`count keys any`, key), {}
for k = 1, #keys do entries[keys[k]] = make(k) end
return function(i)
  entries[keys[pick(i, #keys)]] = make(i)
  sum = sum + 1
end"#),
    ("fields", r#"
`object`
`order`
local source = list(`count fields 1100`, function(n) return "field" .. n .. " = 0" end)
local records = list(`count records any`, load("return {" .. table.concat(source, ", ") .. "}"))
return function(i)
  local record = records[pick(i, #records)]
  sum = sum + #type(record.field1)
  record.field1 = make(i)
end"#),
    ("upvalues", r#"
`object`
`order`
local setters = list(`count closures any`, function(held)
  return function(value)
    sum = sum + #type(held)
    held = value
  end
end)
return function(i) setters[pick(i, #setters)](make(i)) end"#),
    ("groups", r#"
`object`
`order`
local groups = list(`count lists 70000`, function() return {} end)
return function(i)
  local place = pick(i, #groups)
  if #groups[place] == `count items any` then groups[place] = {} end
  local group = groups[place]
  group[#group + 1] = make(i)
  sum = sum + #group
end"#),

    // Tables that change their keys.
    ("fill", r#"
`key`
`order`
local keys = list(`count keys any`, key)
`lifetime`
return function(i)
  local entries = {}
  for n = 0, #keys - 1 do entries[keys[pick(n, #keys)]] = n end
  for _, value in pairs(entries) do sum = sum + value end
  keep(i, entries)
end"#),
    ("turnover", r#"
`key`
`order`
local keys, entries = list(`count keys any`, key), {}
local count = #keys
for k = 1, count do entries[keys[k]] = k end
return function(i)
  local place = pick(i, #keys)
  sum = sum + entries[keys[place]]
  entries[keys[place]] = nil
  count = count + 1
  keys[place] = key(count)
  entries[keys[place]] = i
end"#),
    ("shapes", r#"
local computed = `one computed true|false`
local setters = list(`number names 5000`, function(n)
  local name = "field" .. n
  if computed then return function(object) object[name] = n end end
  return load(("local object = ... object.%s = %d"):format(name, n))
end)
`lifetime`
return function(i)
  local object = {id = i}
  for _ = 1, `count fields 130` do setters[random(#setters)](object) end
  sum = sum + (object.field1 or 0)
  keep(i, object)
end"#),
    ("shared_constructor", r#"
local function new() return `one constructor {}|{id = 0}|setmetatable({}, _G)` end
local source = list(`number fields 1100`, function(n) return "object.option" .. n .. " = 0 object[" .. n .. "] = 0" end)
local enlarge = load("local object = ... " .. table.concat(source, " "))
for _ = 1, 4 do enlarge(new()) end
`lifetime`
return function(i)
  local object = new()
  object.x = i
  keep(i, object)
  if i % (#source * `number period 70000`) == 0 then enlarge(new()) end
  sum = sum + object.x
end"#),
    ("length", r#"
local size = `count items any`
local items = list(size, function(n) return n end)
local length = size // `one fraction 1|2|16|2000000`
for n = size, length + 1, -1 do items[n] = nil end
return function(i)
  local far = math.max(length + 1, `one far size|length + 2|size + 1|size // 2|random(size)`)
  items[far] = i
  items[far] = nil
  sum = sum + #items
end"#),
    ("stack", r#"
`object`
local items = list(`number floor 70000`, function(n) return n end)
return function(i)
  local swing = `count swing any`
  for n = 1, swing do `one push items[#items + 1] = make(n)|table.insert(items, make(n))` end
  sum = sum + #items
  for n = 1, swing do `one pop items[#items] = nil|table.remove(items)` end
end"#),
    ("worklist", r#"
`key`
local pending, count = {}, `count items 70000`
local refills = `one refills true|false`
return function(i)
  if next(pending) == nil then
    for n = 1, count do pending[key(n)] = true end
  end
  pending[next(pending)] = nil
  if refills then
    count = count + 1
    pending[key(count)] = true
  end
  sum = sum + 1
end"#),
    ("traversal", r#"
`key`
local entries = {}
local keys = list(`count keys any`, key)
for n = 1, #keys do entries[keys[n]] = n end
for n = 1, #keys do
  if n % `one one_in 1|2|100` ~= 0 then entries[keys[n]] = nil end
end
return function(i)
  for name, value in `one iterator pairs(entries)|next, entries|function(_, k) return next(entries, k) end` do
    sum = sum + value
    entries[name] = value + 1
  end
end"#),
    ("table_library", r#"
local size = `count items any`
local items = list(size, function(n) return `one values n|random(size)|random(4)|"item" .. random(size)` end)
local operations = {
  shift = function() table.insert(items, table.remove(items, 1)) return #items end,
  insert = function() table.insert(items, random(size), items[1]) table.remove(items) return #items end,
  concat = function() return #table.concat(items, ",") end,
  unpack = function() return table.pack(table.unpack(items, 1, math.min(size, 100000))).n end,
  sort = function()
    local copy = table.move(items, 1, size, 1, {})
    table.sort(copy, `one comparator nil|function(a, b) return a > b end`)
    return #tostring(copy[1])
  end,
}
local operation = operations.`one operation shift|insert|concat|unpack|sort`
return function(i) sum = sum + operation() end"#),
    ("inheritance", r#"
`order`
local depth, by_function = `count depth 1100`, `one by_function false|false|true`
local base = {get = function() return 1 end}
local objects = list(`count classes 5000`, function(n)
  local class = base
  for level = 1, depth do
    local parent = class
    local index = by_function and level == depth and function(_, name) return parent[name] end or parent
    class = setmetatable({["own" .. n % 50] = level}, {__index = index})
  end
  return class
end)
return function(i)
  local object = objects[pick(i, #objects)]
  if i % `number period any` == 0 then base.get = function() return i end end
  sum = sum + object:get() + (object.absent or 0)
end"#),

    // Strings.
    ("string_copies", r#"
local text = ("x"):rep(`bytes length 4200000`)
`lifetime`
return function(i)
  local copy = `one copy text .. i|text:upper()|text:sub(2)|text:rep(2)|table.concat({text, i})|("%s%d"):format(text, i)`
  keep(i, copy)
  sum = sum + #copy
end"#),
    ("large_strings", r#"
local text = ("x"):rep((`one length 1 << 15|1 << 17|1 << 20|1 << 21|1 << 22`) + `one excess -64|-1|0|1|4096`)
local ring = {}
return function(i)
  local copy = `one copy text .. i|text:sub(2)|table.concat({text, i})`
  ring[i % `one ring 1|2|16`] = copy
  sum = sum + #copy
end"#),
    ("appending", r#"
`order`
local texts = list(`count texts 5000`, function() return "" end)
local piece = ("x"):rep(`number piece 1100`)
return function(i)
  local place = pick(i, #texts)
  if #texts[place] > `bytes longest 1100000` then texts[place] = "" end
  texts[place] = texts[place] .. piece
  sum = sum + #texts[place]
end"#),
    ("many_patterns", r#"
`order`
local prefix = ("ab/"):rep(`bytes prefix 1100` // 3)
local anchor, tail = `one anchor "^"|""`, `one tail "/([%w_-]+)/([^/]+)$"|"/%a+"|"/(.-)/"|"/users"`
local patterns = list(`count patterns 70000`, function(n) return anchor .. prefix .. n .. tail end)
local subject = `one subject prefix|"other"` .. "1/users/12"
return function(i)
  if subject:`one method find|match`(patterns[pick(i, #patterns)]) then sum = sum + 1 end
end"#),
    ("scanning", r#"
local word = ("w"):rep(`count word 300`)
local text = (word .. " = (12), "):rep(`count words 70000`)
local pattern = `one pattern "%a+"|"(%w+) = "|"%b()"|"[^,]*"|"%s+$"|"(.-),"|"%f[%d]%d"|"."|"absent"`
local scans = {
  gmatch = function() for _ in text:gmatch(pattern) do sum = sum + 1 end end,
  gsub = function() sum = sum + #text:gsub(pattern, "<%0>") end,
  callback = function() sum = sum + #text:gsub(pattern, string.upper) end,
  find = function() sum = sum + (text:find(pattern, random(#text)) or 0) end,
}
return scans.`one scan gmatch|gsub|callback|find`"#),

    // Coroutines and deep stacks.
    ("waiting_coroutines", r#"
`object`
`order`
`descent`
local depth = `count depth 70000`
local function produce()
  local value = 0
  while true do value = coroutine.yield(make(value)) end
end
local producers = list(`count coroutines 140000`, function()
  local producer = coroutine.wrap(descend)
  producer(depth, produce)
  return producer
end)
return function(i) sum = sum + #type(producers[pick(i, #producers)](i)) end"#),
    ("short_coroutines", r#"
`descent`
`lifetime`
local depth, at_the_bottom = `count depth 70000`, `one at_the_bottom true|false`
local function body()
  local reached = descend(depth, at_the_bottom and coroutine.yield or os.time)
  coroutine.yield(function() return reached end)
end
return function(i)
  local thread = coroutine.create(body)
  local _, closure = coroutine.resume(thread)
  sum = sum + #coroutine.status(thread)
  local ending = `one ending nil|coroutine.resume|coroutine.close`
  if ending then ending(thread) end
  keep(i, `one keeps thread|closure`)
end"#),
    ("nested_coroutines", r#"
`object`
local function source()
  for n = 1, math.maxinteger do coroutine.yield(make(n)) end
end
local pull = coroutine.wrap(source)
for _ = 1, `number stages 65` do
  local upstream = pull
  pull = coroutine.wrap(function()
    while true do coroutine.yield((upstream())) end
  end)
end
return function(i) sum = sum + #type(pull()) end"#),
    ("recursion", r#"
`object`
`descent`
local depth, last = `number depth 70000`, nil
local function allocate()
  for n = 1, `count objects any` do last = make(n) end
end
return function(i) sum = sum + descend(depth, allocate) end"#),

    // Weak tables and finalizers.
    ("weak_cache", r#"
`key`
`lifetime`
local cache, keys, count = setmetatable({}, {__mode = `one mode "v"|"kv"`}), `number keys any`, 0
return function(i)
  count = count + 1
  local value = {count}
  local name = key(count % keys)
  cache[name] = value
  keep(i, value)
  sum = sum + cache[name][1]
end"#),
    ("ephemerons", r#"
`lifetime`
local properties = setmetatable({}, {__mode = "k"})
local residents = list(`number residents 270000`, function(n)
  local owner = {}
  properties[owner] = {n}
  return owner
end)
return function(i)
  local owner = {}
  properties[owner] = {i, `one refers_to nil|owner`}
  keep(i, owner)
  sum = sum + properties[owner][1] + properties[residents[random(#residents)]][1]
end"#),
    ("ephemeron_chains", r#"
local length = `count length 5000`
local links = list(`number tables 70`, function() return setmetatable({}, {__mode = "k"}) end)
`lifetime`
return function(i)
  local first = {}
  local link = first
  for n = 1, length do
    local following = {}
    links[n % #links + 1][link] = following
    link = following
  end
  keep(i, first)
  sum = sum + #type(links[1 % #links + 1][first])
end"#),
    ("many_weak_tables", r#"
`order`
local weak = {__mode = `one mode "k"|"v"|"kv"`}
local sets = list(`count tables 270000`, function() return setmetatable({}, weak) end)
local ring = {}
return function(i)
  local member, set = {}, sets[pick(i, #sets)]
  set[weak.__mode == "v" and i % 8 or member] = member
  ring[i % `number ring 70000` + 1] = member
  sum = sum + 1
end"#),
    ("finalizers", r#"
`object`
`lifetime`
local waiting, most, last = 0, 0, nil
local resurrects = `one resurrects false|false|true`
local Handle = {}
function Handle:__gc()
  waiting = waiting - 1
  if resurrects then last = self end
end
-- The state finalizes this when it closes.
report = setmetatable({}, {__gc = function() io.stderr:write("most waiting: ", most, "\n") end})
return function(i)
  waiting = waiting + 1
  most = math.max(most, waiting)
  keep(i, setmetatable({make(i)}, Handle))
  for n = 1, `number garbage 300` - 1 do last = {n} end
  sum = sum + 1
end"#),

    // Calls of the collector.
    ("steps", r#"
`object`
`lifetime`
return function(i)
  keep(i, make(i))
  if i % `number period 5000` == 0 then collectgarbage("step", `one size nil|0|1|2|16|100|256|4096`) end
  sum = sum + 1
end"#),
    ("steps_while_stopped", r#"
`object`
`lifetime`
collectgarbage("stop")
local paid = collectgarbage("count")
return function(i)
  keep(i, make(i))
  if i % `number period 5000` == 0 then
    local owed = math.max(0, math.ceil(collectgarbage("count") - paid))
    collectgarbage("step", 2 * owed + `one extra 1|16|100`)
    paid = collectgarbage("count")
  end
  sum = sum + 1
end"#),
    ("critical_sections", r#"
`object`
`lifetime`
local period = `number period 5000`
return function(i)
  local critical = i % period == 0
  if critical then collectgarbage("stop") end
  keep(i, make(i))
  if critical then collectgarbage("restart") end
  sum = sum + #type(make(i))
end"#),
    ("whole_cycles", r#"
`object`
`lifetime`
local requests = {
  collect = collectgarbage,
  steps = function()
    collectgarbage("incremental")
    repeat until collectgarbage("step", `one size 0|1|100`)
  end,
  switch = function()
    collectgarbage("incremental")
    collectgarbage("generational")
  end,
}
return function(i)
  keep(i, make(i))
  if i % `number period 140000` == 0 then requests.`one request collect|steps|switch`() end
  sum = sum + 1
end"#),

    // Hooks, errors and code.
    ("event_hook", r#"
local events, toggles = 0, `one toggles false|false|true`
local function hook() events = events + 1 end
local function install() debug.sethook(hook, `one mask "c"|"r"|"cr"|"l"`) end
install()
return function(i)
  for n = 1, `number loop 5000` do sum = sum + n % 3 end
  if toggles then
    debug.sethook()
    install()
  end
end"#),
    ("count_hook", r#"
local events, weights = 0, {1, 2, 3}
debug.sethook(function() events = events + 1 end, "", `number count any`)
return function(i)
  for n = 1, `number loop 5000` do sum = sum + weights[n % 3 + 1] end
end"#),
    ("errors", r#"
`descent`
local filler = ("t.a = 1 "):rep(`number statements 9000`)
local failure = `one failure "return t.missing.field"|"t.missing()"|"error('message')"|"error(t)"|"return t + 1"`
local fail = load("local t = {} if ... then " .. filler .. "end " .. failure)
local depth, handler = `number depth 5000` - 1, `one handler nil|type|debug.traceback`
return function(i)
  if handler then
    if not xpcall(descend, handler, depth, fail) then sum = sum + 1 end
  elseif not pcall(descend, depth, fail) then
    sum = sum + 1
  end
end"#),
    ("introspection", r#"
`descent`
local depth = `number depth 20000`
local filler = ("t.a = 1\n"):rep(`number statements 9000`)
local caller = load("local t, inspect = {}, ... if not inspect then " .. filler .. "end inspect()")
local function inspect()
  for _ = 1, 100 do
    local answer = debug.getinfo(`one level 1|2|depth`, `one what "l"|"n"|"S"|"f"|nil`)
    sum = sum + #type(answer)
  end
end
return function(i) descend(depth, function() caller(inspect) end) end"#),
    ("loading", r#"
local statement = `one statement "x = x + 1 "|"x = x + #{x, y = x} "|"x = (function() return x + 1 end)() "`
local body = statement:rep(`count statements 20000`)
local dumped = `one binary false|false|true` and string.dump(load("local x = 1 " .. body .. "return x"))
`lifetime`
return function(i)
  local chunk = load(dumped or "local x = " .. i .. " " .. body .. "return x")
  for _ = 1, `number calls 5000` - 1 do sum = sum + chunk() end
  keep(i, chunk)
end"#),
    ("many_functions", r#"
`order`
local functions = list(`count functions 20000`, function(n)
  local source = "local t, total = ..., 0 for n = 1, %d do total = total + t.x * %d end return total"
  return load(source:format(`number loop 1100`, n))
end)
local arguments = list(`number shapes 40`, function(n) return {["own" .. n] = n, x = n} end)
return function(i) sum = sum + functions[pick(i, #functions)](arguments[random(#arguments)]) end"#),
];
