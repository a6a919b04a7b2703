//! The choices that several [kinds](super::kinds) share. Every option of a menu defines the same local functions.

use super::kinds::Template;

pub const MENUS: &[(&str, &[Template])] = &[
    ("object", OBJECTS),
    ("order", ORDERS),
    ("key", KEYS),
    ("lifetime", LIFETIMES),
    ("descent", DESCENTS),
    ("setting", SETTINGS),
];

/// `make(i)` gives a new value.
#[rustfmt::skip]
const OBJECTS: &[Template] = &[
    ("number", "local function make(i) return i + 0.5 end"),
    ("empty", "local function make(i) return {} end"),
    ("pair", "local function make(i) return {i, i} end"),
    ("record", "local function make(i) return {x = i, y = i, name = 'point'} end"),
    ("nested", "local function make(i) return {id = i, position = {x = i, y = i}, tags = {}} end"),
    ("closure", "local function make(i) return function() i = i + 1 return i end end"),
    ("name", "local function make(i) return 'name' .. i end"),
    ("instance", r#"
local Class = {}
Class.__index = Class
local function make(i)
  local object = setmetatable({}, Class)
  object.id = i
  return object
end"#),
    ("string", r#"
local padding = ("x"):rep(`bytes length 4200000` - 7)
local function make(i) return padding .. 1000000 + i % 9000000 end"#),
    ("array", r#"
local function make(i)
  local array = {}
  for index = 1, `count elements any` do array[index] = i end
  return array
end"#),
    ("dictionary", r#"
local names = list(`count names 70000`, function(n) return "name" .. n end)
local function make(i)
  local dictionary = {}
  for n = 1, #names do dictionary[names[n]] = i end
  return dictionary
end"#),
];

/// `pick(i, n)` gives the place, from 1 to `n`, that step `i` goes to.
#[rustfmt::skip]
const ORDERS: &[Template] = &[
    ("in-turn", "local function pick(i, n) return i % n + 1 end"),
    ("downwards", "local function pick(i, n) return n - i % n end"),
    ("random", "local function pick(i, n) return random(n) end"),
    ("strided", "local function pick(i, n) return i * `number stride 5000` % n + 1 end"),
    ("one-hot", "local function pick(i, n) return i % 16 == 0 and random(n) or 1 end"),
];

/// `key(n)` gives a key that differs from that of any other `n`.
#[rustfmt::skip]
const KEYS: &[Template] = &[
    ("index", "local function key(n) return n end"),
    ("offset", "local function key(n) return n + `one first -1|1|1000|-1000000` end"),
    ("sparse", "local function key(n) return n * `number gap any` end"),
    ("float", "local function key(n) return n + 0.5 end"),
    ("name", "local function key(n) return 'key' .. n end"),
    ("long-name", "local function key(n) return 'a key that is too long for the interner, number ' .. n end"),
    ("object", "local function key(n) return {} end"),
];

/// `keep(i, value)` holds the value of step `i` for a while.
#[rustfmt::skip]
const LIFETIMES: &[Template] = &[
    ("none", r#"
local last
local function keep(i, value) last = value end"#),
    ("ring", r#"
local ring = {}
local function keep(i, value) ring[i % `count ring any` + 1] = value end"#),
    ("random", r#"
local pool = {}
local function keep(i, value) pool[random(`count pool any`)] = value end"#),
    ("one-in-n", r#"
local kept, period = {}, `number period 1100`
local function keep(i, value)
  kept[i % period == 0 and i // period % `count kept any` + 2 or 1] = value
end"#),
    ("batches", r#"
local batch = {}
local function keep(i, value)
  if #batch == `count batch any` then batch = {} end
  batch[#batch + 1] = value
end"#),
    ("queue", r#"
local queue, last = {}, 0
local function keep(i, value)
  last = last + 1
  queue[last] = value
  queue[last - `count queue any`] = nil
end"#),
    ("chain", r#"
local head
local function keep(i, value)
  if i % `count chain any` == 0 then head = nil end
  head = {value = value, next = head}
end"#),
];

/// `descend(depth, action)` calls the action from that many frames down, and gives the depth.
#[rustfmt::skip]
const DESCENTS: &[Template] = &[
    ("plain", r#"
local function descend(depth, action)
  if depth == 0 then action() return 0 end
  return 1 + descend(depth - 1, action)
end"#),
    ("with-tables", r#"
local function descend(depth, action)
  if depth == 0 then action() return 0 end
  local held = {1}
  return descend(depth - 1, action) + held[1]
end"#),
    ("with-upvalues", r#"
local function descend(depth, action)
  if depth == 0 then action() return 0 end
  local one = 0
  local function raise() one = one + 1 end
  raise()
  return descend(depth - 1, action) + one
end"#),
    ("with-varargs", r#"
local function descend(depth, action, ...)
  if depth == 0 then action() return 0 end
  return 1 + descend(depth - 1, action, depth)
end"#),
];

/// A statement that tunes the collector.
#[rustfmt::skip]
const SETTINGS: &[Template] = &[
    ("incremental", "collectgarbage('incremental')"),
    ("generational", "collectgarbage('generational')"),
    ("incremental", "collectgarbage('incremental', `one pause 100|110|150|200|400`, `one multiplier 100|200|400|1000`)"),
    ("generational", "collectgarbage('generational', `one minor 5|20|50|100`, `one major 20|50|100|200`)"),
    ("setpause", "collectgarbage('setpause', `one pause 100|110|150|400`)"),
];
