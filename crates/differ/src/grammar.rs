//! The templates that programs are made of. A word between backquotes is a hole:
//!
//! | Hole | Becomes |
//! |---|---|
//! | `int`, `float`, … | An expression of that [`Kind`] |
//! | `index`, `printed` | An `int` that is to be a position or a count, or to become text. Where all numbers are floats, these keep it in range and from being NaN |
//! | `=int` | A variable of that kind that may be assigned; `same` repeats the last one |
//! | `+int`, `!int` | A new variable, assignable or not, for the statements after this one |
//! | `;int`, `:int` | A new variable, assignable or not, for the later lines of this template, up to an `end` in the margin |
//! | `1`, `2`, `3` | A name that only this template uses |
//! | `block`, `loop`, `body`, `vararg` | Statements: plain, in a short loop, or of a function without or with `...` |
//! | `when`, `upheaval` | A condition that holds late in a hot loop, and a change of what has held until then |
//!
//! Every program ends, and prints nothing that the language leaves open. So arrays stay short sequences, strings
//! are cut when they are stored, maps are only summed, and a function calls only those that were made before it.

/// What an expression is expected to give. A program breaks these expectations on purpose, now and then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float,
    Number,
    Text,
    Bool,
    /// A sequence of numbers.
    Array,
    /// Has the fields `x` and `y`, and the methods of `Point`.
    Object,
    Map,
    /// Takes an integer and a number, and returns one number or more.
    Function,
    /// Any value but a map or a function.
    Any,
    /// Any count of such values, at the end of a list.
    List,
}

pub const KINDS: [(&str, Kind); 11] = [
    ("int", Kind::Int),
    ("float", Kind::Float),
    ("number", Kind::Number),
    ("text", Kind::Text),
    ("bool", Kind::Bool),
    ("array", Kind::Array),
    ("object", Kind::Object),
    ("map", Kind::Map),
    ("function", Kind::Function),
    ("any", Kind::Any),
    ("list", Kind::List),
];

/// Values that are of the wrong kind in most places.
pub const MISFITS: &[&str] =
    &["(nil)", "(false)", "('10')", "('0x.8')", "('word')", "({})", "(2.5)", "(3.0)", "box(4)"];

#[rustfmt::skip]
impl Kind {
    /// Expressions without holes.
    pub fn literals(self) -> &'static [&'static str] {
        match self {
            Kind::Int => &[
                "0", "1", "1", "2", "3", "7", "(-1)", "(-5)", "63", "64", "127", "128", "255", "(-128)", "65536", "tick",
                "tick", "2147483647", "(-2147483648)", "4294967296", "9007199254740993", "math.maxinteger",
                "math.mininteger",
            ],
            Kind::Float => &[
                "0.0", "(-0.0)", "0.5", "0.25", "1.0", "(-1.0)", "2.0", "(-2.5)", "0.1", "3.75", "100.0", "1e15",
                "1e308", "5e-324", "0x1p53", "0x1p63", "(-0x1p63)", "math.pi", "math.huge", "(0/0)", "(tick / 4)",
            ],
            Kind::Number => &["1", "2", "0.5", "(-3)", "4.0", "tick"],
            Kind::Text => &[
                "('')", "('a')", "('x')", "('12')", "('1e2')", "('Hello, moon')", "('a,b;c')", "('\\0\\255z')",
                "([[a string that is too long to be interned, by a few]])",
            ],
            Kind::Bool => &["true", "false", "(tick % 2 == 0)", "(tick % 7 < 5)", "(tick < 0)"],
            Kind::Array => &["({ 1, 2, 3 })", "({ 0.5, 1.5 })", "({ 4, 0.25, -7, 9, 2 })"],
            Kind::Object => &["point(1, 2)", "point(0.5, -1.5)", "derived(3, 4)"],
            Kind::Map => &["({})", "({ a = 1, x = 2.5 })", "({ 10, 20, [true] = 'yes' })"],
            Kind::Function => &["math.max", "math.min", "(function(a, b) return a + b end)"],
            Kind::Any => &["(nil)", "(false)", "1", "1.0", "('1')"],
            Kind::List => &["nil", "table.unpack({})", "1, 2"],
        }
    }

    /// Expressions with holes. Each can be an operand as it stands.
    pub fn compounds(self) -> &'static [&'static str] {
        match self {
            Kind::Int => &[
                "(`int` + `int`)", "(`int` + 1)", "(`int` - `int`)", "(`int` * `int`)", "(`int` + `int` * `int` - 3)",
                "(`int` // 3)", "(`int` // 8)", "(`int` // -1)", "(`int` % 10)", "(`int` % 16)", "(`int` % -7)",
                "(`int` // (`int` | 1))", "(`int` % (`int` | 1))", "(`int` & `int`)", "(`int` | `int` ~ `int`)",
                "(`int` & 255)", "(`int` << `int`)", "(`int` >> `int` % 70)", "(`int` >> 3)", "(1 << `int`)", "(-`int`)",
                "(~`int`)", "(#`text`)", "(#`array`)", "rawlen(`array`)", "(`bool` and `int` or `int`)",
                "math.abs(`int`)", "math.max(`int`, `int`)", "math.min(`int`, `int`, 9)", "math.fmod(`int`, -5)",
                "(math.tointeger(`number`) or 0)", "whole(math.floor(`number`))", "whole(math.ceil(`float`))",
                "(`text`:byte(`index` % 9 - 4) or 0)", "(string.byte(`text`) or -1)", "select('#', `list`)",
                "(`text`:find('o', 1, true) or 0)", "(`text`:find('%d+') or 0)", "table.pack(`list`).n",
                "(`text`:find('^%a', `index` % 9 - 3) or 0)",
                "contents(`map`)", "weigh(`any`)",
            ],
            Kind::Float => &[
                "(`float` + `number`)", "(`number` - `float`)", "(`float` * `float`)", "(`float` * 0.5 + `float`)",
                "(`number` / `number`)", "(`int` / 2)", "(`float` // `number`)", "(`number` % `float`)", "(`float` % 3)",
                "(`number` ^ 2)", "(`float` ^ 0.5)", "(2 ^ -`number`)", "(-`float`)", "(`int` + 0.0)", "(`float` + 0)",
                "(`float` - 0)", "(0 - `float`)", "(`float` * 0)", "math.sqrt(`number`)", "math.abs(`float`)",
                "math.sin(`number`)", "math.cos(`float`)", "math.exp(`float`)", "math.log(`number`)",
                "math.fmod(`float`, `float`)", "math.max(`float`, `float`)", "math.min(`float`, `float`)",
                "(`float` % 256)", "((`int` + 0.0) % 7)", "(`float` % (`int` + 0.0))", "(`float` % 1)",
                "(select(2, math.modf(`float`)))", "(`bool` and `float` or `float`)",
            ],
            Kind::Number => &[
                "`int`", "`int`", "`int`", "`float`", "`float`", "`float`", "(`number` + `number`)",
                "(`number` * `number` - `number`)", "(`bool` and `int` or `float`)", "math.max(`number`, `number`)",
                "math.min(`number`, `number`)", "math.max(`number`, `number`, `float`)", "math.floor(`float`)", "math.abs(`number`)", "(`number` % 5)",
                "(`number` // 2)", "`array`[1]", "(`array`[`int` % 6] or 0)", "`object`.x", "`object`.y",
                "`object`.scale", "`object`:sum()", "(rawget(`object`, 'x') or 0)", "(`object`.extra or 0)", "(`array`[`int` % 4 + 0.0] or 0)",
                "(`array`[`number`] or 0)",
                "(`function`(`int`, `number`))", "(`function`(`int`, `number`))", "(`function`(`int`, `number`))",
                "(select(-1, `function`(`int`, `number`)))", "(tonumber(`text`) or 0)", "('3' * `number`)",
            ],
            Kind::Text => &[
                "(`text` .. `text`)", "(`text` .. `printed` .. '-' .. `text`)", "(`printed` .. '')", "show(`any`)",
                "show(`float`)", "`text`:sub(`index` % 7 - 3)", "string.sub(`text`, `index`, `index`)", "`text`:sub(2, 2)",
                "tostring(`text` .. '')", "tostring(tonumber(`printed`))", "`text`:upper()", "`text`:lower()", "`text`:reverse()", "`text`:rep(`index` % 3, ',')", "type(`any`)",
                "string.char(`int` & 127)", "(math.type(`number`) or '')", "('%5d|%x'):format(`index`, `index`)",
                "('%q'):format(`text`)", "(`text`:gsub('%a', '%0%0', 2))", "(`text`:match('%w+') or '')",
                "(`text`:gsub('[<>&]', `text`:sub(1, 1)))", "(string.match(`text`, `bool` and '^(%a)%w*' or '[^o]+', `index` % 4) or '')",
                "(`text`:gsub('.', function(c) return c:byte() % 3 == 0 and `text` end, 3))",
                "(`bool` and `text` or `text`)", "table.concat({ `text`, `printed` }, ' ')",
            ],
            Kind::Bool => &[
                "(`int` < `int`)", "(`int` >= 3)", "(`int` == `int`)", "(`int` % 3 == 0)", "(`number` <= `number`)",
                "(`float` > `int`)", "(`int` == `float`)", "(not (`float` < `float`))", "(`float` >= 0)",
                "(`number` ~= `number`)", "(`text` < `text`)", "(`text` == `text`)", "(`text` ~= 'a')",
                "(`any` == `any`)", "(`any` == nil)", "(not `any`)", "(`bool` and `bool`)",
                "(`bool` or not `bool` and `bool`)", "(`object` == `object`)", "rawequal(`any`, `any`)",
                "(type(`any`) == 'table')", "(type(`any`) ~= 'boolean')", "(type(`any`) == 'nil')",
                "(type(`any`) == 'moon')", "(next(`map`) == nil)", "math.ult(`int`, `int`)", "(type(`any`) == 'number')", "(getmetatable(`object`) == Point)",
            ],
            Kind::Array => &[
                "({ `number` or 0, `number` or 0 })", "({ `int` or 0, `int` or 0, `int` or 0 })",
                "({ 1, table.unpack(`array`, 1, 1) })", "({ 0, `text`:byte(1, 4) })", "table.move(`array`, 1, 1, 2, { 5 })",
                "(`bool` and `array` or `array`)",
            ],
            Kind::Object => &[
                "point(`number`, `number`)", "point(`int`, `int`)", "derived(`number`, `float`)", "own(`number`, 1)",
                "(`object` + `object`)", "`object`:move(`number`)", "(`bool` and `object` or `object`)",
                "setmetatable({ ['k' .. tick % 9] = 1, x = `number`, y = 2 }, Point)",
                "setmetatable({ y = `number`, x = `number`, extra = 1 }, Point)",
                "setmetatable({ x = 1, y = `number` }, classes[tick % #classes + 1])",
            ],
            Kind::Map => &["({ x = `any`, y = `any` })", "({ [`text`] = `any`, `list` })", "({ `list` })", "({ false, `any`, false })"],
            Kind::Function => &["(`bool` and `function` or `function`)", "(function(a, b) return b - `number`, a end)"],
            Kind::Any => &[
                "`int`", "`float`", "`number`", "`text`", "`bool`", "`array`", "`object`", "(`any` and `any`)",
                "(`any` or `any`)", "`map`[`int` % 8]", "`map`.x", "`map`[`text`]", "`object`.tag", "(select(2, 0, nil, `list`))",
            ],
            Kind::List => &[
                "`any`", "`any`, `list`", "`function`(`int`, `number`)", "`object`:both()", "table.unpack(`array`)",
                "pcall(`function`, `any`, `number`)", "select(2, `any`, `list`)", "`text`:byte(1, 3)",
                "`text`:find('(%a)(%a?)')", "assert(`int`, `list`)", "string.match(`text`, '()(%w)(.-)%f[%W]')",
            ],
        }
    }
}

/// One variable of each kind, so that every hole has one to name.
pub const VARIABLES: &str = "\
local `+int`, `+int`, `+float`, `+number` = `int`, `int`, `float`, `number`
local `+text`, `+bool`, `+any` = `text`, `bool`, `any`
local `+array`, `+object`, `+map`, `+function` = `array`, `object`, `map`, `function`";

pub const FUNCTIONS: &[&str] = &[
    "local function `+function`(`;int`, `;number`)\n  `body`\n  return `number`\nend",
    "local function `!function`(`:int`, `:number`)\n  return `number`\nend",
    "local function `!function`(`;int`, `;number`, `;any`)\n  `body`\n  return `number`, `int`, `float`\nend",
    "local function `!function`(`;int`, ...)\n  `vararg`\n  return `number`, ...\nend",
    "local `+function` = function(`;int`, `;number`)\n  `body`\n  return `function`(`int`, `number`)\nend",
    "function `+function`(`;int`, `;number`)\n  `body`\n  return `number`\nend",
    "local function `1`(`2`, `:number`)\n  if `2` <= 0 then return `number` end\n  return `1`(`2` - 1, `number`) + 1\nend\n\
     local function `!function`(a, b) return `1`(whole(a) % 4, b) end",
    // Base cases, which a call site tests for itself.
    "local function `1`(`2`, `;number`, `;any`)\n  tick = tick + 0\n  if `2` < 1 then return `2`, 2 end\n  `body`\n  return `1`(`2` - 1, `number`) + `1`(`2` - 2, 0), 3\nend\n\
     local function `!function`(a, b) return `1`(`bool` and whole(a) % 3 or 0.5, b) end",
    "local function `1`(`2`, `;int`, `;number`)\n  if not `2` then return 0 end\n  `body`\n  return `1`(nil, 1, 2) + `1`(false) + `number`\nend\n\
     local function `!function`(`:int`, `:number`) return (`1`(`any`, `int`, `number`)) end",
    "local function `1`(`2`, `3`)\n  if `2` ~= nil then\n    local `;int` = 1\n    `body`\n    `1`(`3`)\n  end\nend\n\
     local function `!function`(`:int`, `:number`) return `number`, 1, `1`(`any`, `any`) end",
    // Tail calls that go round, and lists whose length depends on the path.
    "local function `1`(`2`, `;number`, `;any`)\n  `body`\n  if `2` <= 0 then return `number` end\n  return `1`(`2` - 1, `number`)\nend\n\
     local function `!function`(a, b) return (`1`(whole(a) % 5, b, a)) end",
    "local `1`\nlocal function `2`(n, ...) if n <= 0 then return ... end return `1`(n - 1, ...) end\n\
     function `1`(n, `:number`) if `bool` then return `2`(n, `number`, n) end return `2`(n, `number`) end\n\
     local function `!function`(a, b) local x, y = `1`(whole(a) % 5, b) return x, y or 0 end",
    "local function `1`(`:int`) if `bool` then return elseif `bool` then return `any` end return `list` end\n\
     local function `!function`(`:int`, `:number`) return `number`, select('#', `1`(`int`)), `1`(`int`) end",
    "local function `1`(`:int`) return math.modf(`number`) end\n\
     local function `!function`(`:int`, `:number`) local x, y, z = `1`(`int`) note(y, z) return x, `1`(`int`) end",
];

/// Functions whose making evaluates expressions, and so may fail.
pub const MADE_FUNCTIONS: &[&str] = &[
    "local function `1`(`;number`)\n  return function(`:int`)\n    `=number` = `number`\n    return `number`\n  end\nend\n\
     local `+function` = `1`(`number`)",
    // A method that has one receiver until an upheaval replaces or changes that.
    "local `+object` = `object`\nlocal function `1`(self, `;int`)\n  `body`\n  self.y = `number`\n  return self.x, self:sum()\nend\n\
     local function `!function`(a) return select(2, assert(pcall(`1`, `object`, a))) end",
    "local function `1`(`;int`, `;number`)\n  local function `2`(a) `=int` = `int` return `number`, `2` == a end\n  return `2`\nend\n\
     local `+function` = `1`(`int`, `number`)",
];

/// Statements without statements inside.
pub const SIMPLE: &[&str] = &[
    "local `+int` = `int`",
    "local `+int`, `+float` = `int`, `float`",
    "local `+number` = `number`",
    "local `!int` <const> = `int`",
    "local `+text` = `text`",
    "local `+bool` = `bool`",
    "local `+array` = `array`",
    "local `+object` = `object`",
    "local `+object` = `object`",
    "local `+any`, `+any`, `+any` = `list`",
    "local `+number`, `+any` = `function`(`int`, `number`)",
    "local `1` = { a = `number`, b = { `int` } }\nif `bool` then `1`.a = `number` end\nnote(`1`.a, `1`.b[1], `1`.c)",
    "`+int`, `+number` = `int`, `number`",
    "`=int` = `int`",
    "`=int` = `same` + `int`",
    "`=int` = `same` * 31 ~ `int`",
    "`=float` = `float`",
    "`=float` = `same` * 0.5 + `number`",
    "`=number` = `number`",
    "`=int`, `=number`, `=int` = `int`, `number`, `int`",
    "`=text` = `text`:sub(-60)",
    "`=bool` = `bool`",
    "`=any` = `any`",
    "`=array` = `array`",
    "`=object` = `object`",
    "`=object`.x = `number`",
    "`=object`.y = `same`.y + `number`",
    "`=object`.extra = `bool` and `number` or nil",
    "`=object`:move(`number`)",
    "`=array`[1] = `number` or 0",
    "do local `1`, `2` = `array`, `number` or 0; `1`[`index` % 2 % #`1` + 1] = `2` end",
    "do local `1`, `2` = `array`, `number` or 0; if #`1` < 9 then `1`[#`1` + 1] = `2` else `1`[#`1`] = nil end end",
    "if #`=array` < 9 then table.insert(`same`, tick) else note(table.remove(`same`, 1)) end",
    "if #`=array` > 2 then note(table.remove(`same`)) else table.insert(`same`, 1, 0.5) end",
    "`=map`[`int` % 8] = `any`",
    "`=map`[`text`:sub(1, 1)] = `any`",
    "rawset(`=map`, `bool`, `any`)",
    "`=map`.x, `same`[2.0], `same`[0.5] = `list`",
    // A line hook would see the order of a traversal.
    "do debug.sethook()\n  local `1` = 0\n  for k, v in pairs(`map`) do `1` = `1` + weigh(k) * weigh(v) end\n  `=int` = `1`\nend",
    "do debug.sethook(); local `1` = `map`; for k, v in pairs(`1`) do `1`[k] = weigh(v) % 3 > 0 and weigh(k) or nil end end",
    "do local `1` = { whole(`int`), whole(`int`), 3 }; table.sort(`1`, function(a, b) return a > b end); note(`1`[1]) end",
    "for v in coroutine.wrap(function() for i = 1, 2 do coroutine.yield(`number`) end end) do note(v) end",
    "do\n  local `1` = {}\n  for n = 1, 2 do local i = n; `1`[i] = function() i = i + `int` return i end end\n  note(`1`[1](), `1`[2](), `1`[1]())\nend",
    // Only Lua 5.4 compiles an assignment to a loop's variable.
    "do local f = load 'local t, n = {}, ...; for i = 1, 2 do t[i] = function() i = i + n return i end end; return t[1](), t[2](), t[1]()'; if f then note(f(`int`)) end end",
    "`=number` = `function`(`int`, `number`)",
    "note(`any`)",
    "note(`number`)",
    "note(`list`)",
    "note(pcall(function() return `int` // `int` % `int`, `any` + `any` end))",
    "note(pcall(function() if `bool` then error(`any`, tick % 3) end return `list` end))",
    "`=any` = pause(`list`)",
    // Variables whose types change round a loop, or could and never do.
    "local `+any` = `any`",
    "if tick < 0 then `=any`, `=float` = `any`, `float` end",
    "`=any`, `=any` = `any`, `any`",
    "do local v = `any`; for i = 1, 3 do `=map`[i] = v; if `bool` then v = `any` end end; note(v) end",
    "do local v = `number`; for i = 1, 2 do note(v == `number`, v < 2.5); for _ = 1, 2 do end; if tick < 0 then v = 2.5 end end end",
    "do local v = `any`; local w = v; v = false; for i = 1, 2 do `=map`.y = { i } end; v = w; peek(1) end",
    "for k, v in iterate(`int`, `array`) do note(k, v) end",
    "do local t = { x = `any` }; if `bool` then setmetatable(t, classes[1]) end; note(getmetatable(t) == Point, t.scale, t.x) end",
    "do local t = `object`; local x = t.x; t[`bool` and 'x' or 'z'] = nil; note(t.x); t.x = x end",
    // Sums that start as integers, arrays from 0, and tables of many shapes.
    "do local sum, a = 0, `array`; for i = 1, #a do sum = sum + a[i] end; note(sum) end",
    "do local sum, n = 0, 0; for i = 1, 5 do sum = sum + `number`; n = `bool` and i or n + 0.5 end; note(sum, n) end",
    "do local t = {}; for i = 0, tick % 6 do t[i] = `number` end; t[0] = `any`; for i = -1, 3 do note(t[i]) end end",
    "do local t = `map`; for i = 0, 2 do t[i + `int` % 2 * 1.0] = t[i] and `number` or `any` end; note(t[0]) end",
    "do local t = { ['k' .. tick % 11] = 1, x = `any` }; note(t.x, t.k3); t.x, t.k4 = `list`; note(t.x, t.k4) end",
    "do local t, u = `map`, `map`; note(t.x); u.x = `any`; note(t.x); t[`text`:sub(1, 1)] = 1; note(t.x) end",
    "do local t = `array`; local k, v = next(t); note(k, v, (next(t, k))) end",
    "do local v = `any`; local kind = type(v); if `bool` then v = `any` end; if kind == 'string' then note(v) end end",
    "do local o = `object`; local x = o.x; local a, b, c = string.find(`text`, '(%d+)', `index` % 3); note(a, b, c, x, o.x) end",
    "do local function f(s, p) return s:find(p) end; note(f(`text`, `bool` and 'o' or '%s*(o)')) end",
    "do local s, i = `text`, `index` % 9 - 2; note(s:find('^[%do-r]+', i)); note(s:match('^%s?(%a)'), (s:match('^o', i))) end",
    "do local function f(s, p, i) return s:match(p, i) end; note(f(`text`, '^[^%l]', `index` % 4)); note(f(`text`, '^%f[%w]()', 2)) end",
    "do local step = `text`:gmatch('[^o]+', `index` % 3); note(step()); note((step())) end",
    "do local t = { [true] = 1 }; for i = 1, tick % 9 do t['k' .. i] = i end; t[`text`] = `any`; note(t['k' .. `index` % 9], t[`text`]) end",
    "do local t = `object`; local k = `bool` and 'x' or `bool` and 'extra' or 'scale'; note(t[k]); t.extra = `any` and 1 or nil; note(t[k]) end",
    "for i = 2.5, `index` % 3, -1 do note(i) end",
    "do local v = vector(2); rawset(v, 'k' .. tick % 7, 1); v[`text`] = `any`; note(v[`text`], v.k2, v.size) end",
    // Closures that are made in line, over variables that other closures have or have not captured.
    "do local a, b = `int`, `any`; local f = function() return b end; local g = function() a = a + 1 return a end; b = g(); note(f(), a) end",
    "do local function make(a, b) return function() a = a + 1 return a, b end end; local f = make(`int`, { tick }); f(); note((f())) end",
    "do local a, b, c = `int`, `any`, 0; local function f() return c end; note(tick); local g, h = function() a = a + 1 return b end, function() c = a end; b = g(); h(); note(f(), a, b) end",
    "do local a, t = 0, {}; for i = 1, 2 do local b = i; t[i] = function() a, b = a + b, b + 1 end; t[i + 2] = function() return a, b end end; t[1](); t[2](); note(t[3]()); note(t[4]()) end",
    // Variables that only a branch which is seldom or never taken captures.
    "do local v = `int`; if `when` then `=function` = function() v = v + 1 return v end else `=int` = 4 end; note(v) end",
    "do local v, w = `any`, tick; local f = function() return w end; if tick < 0 then f = function() v, w = 1, 2 end else f = f end; note(v, w, f()) end",
    "do local v = { `number` }; for i = 1, 2 do if i == 2 then pcall(function() v = { i } end) else v[2] = i end; note(v[1]) end end",
    // A result whose variable is assigned while the function returns.
    "note((function(v) local guard <close> = setmetatable({}, { __close = function() v = tick end }); return v end)(`any`))",
    // Floats that are summed in memory, beside stores that may or may not be to the same place.
    "do local a = `object`; for i = 1, 4 do a.x = a.x + i / 4; a.y = a.y * 0.5 + a.x end; note(a.x, a.y) end",
    "do local a, b = `object`, `object`; for i = 1, 4 do a.x = a.x + `float`; b.y = b.x - 0.5; if i == tick % 9 then b.x = 1 end end; note(a.x) end",
    "do local sum = 0; local function add(x) sum = sum + x end; for i = 1, 4 do add(i * `float`); sum = sum / 2 end; note(sum) end",
    "for i = 1, 3 do `=float` = `same` + `number`; `=float` = `same` * 0.5 end",
    "do local a, b, j = `array`, `array`, 1; for i = 1, 4 do a[j] = a[j] + b[1] / 2; if `bool` then b[#b] = b[#b] + i end end; note(a[1]) end",
    "do local m = { `array`, `array`, 7 }; m[4] = m; for i = 1, 3 do m[1][1] = m[1][1] + m[2][1] / i; m[4][3] = m[4][3] + 1; if `bool` then m[2] = m[1] end end; note(m[3], m[2][1]) end",
    // Names in dictionaries, which may be classes.
    "do local a, b = `map`, `map`; a[0.25], a.n, b.n = 1, 0, 0.5; for i = 1, 4 do a.n = (a.n or 2) + i / 4; b.m = a.n; if `bool` then b[tick % 3 > 0 and 'n' or 'm'] = `bool` and i or nil end end; note(a.n, a.m, b.n) end",
    "do local a = `object`; a[0.25] = 1; for i = 1, 3 do a.x = a.x + `float`; a.extra = `bool`; if `bool` then a.extra = nil end; note(a.extra) end; a[0.25] = nil end",
    "do local C = { [0.5] = 1, k = `int`, f = `function` }; C.__index = C; local o = setmetatable({}, C); for i = 1, 4 do note(o.k, o.z); if `when` then C[`bool` and 'k' or '__index'] = `bool` and { z = i } or nil end; C.k = i end; note(C.f(1, 2)) end",
    "do local C = { [0.5] = 1 }; local p = setmetatable({}, C); for i = 1, 3 do local o = setmetatable({}, C); o.x = i; if `when` then C[({ '__newindex', '__len', '__eq' })[tick % 3 + 1]] = `bool` and function() return 3 end or nil end; o.y = i; o[1] = `int`; note(o.y, o[1], #o, o == p) end end",
    // Objects that are called, and functions that run under `pcall`.
    "note(callable(`function`)(`int`, `number`))",
    "do local c = `bool` and callable(`function`) or vector(2); local function f(a) return c(a, `number`) end; note((f(`int`))); note(f(1)) end",
    "do local C = setmetatable({}, { __call = function(self, x, y) if `bool` then peek(1) end return y, x end }); local function f(...) return C(...) end; note(C(`any`), f(`list`)) end",
    "do local ok, a, b = pcall(function(x) if `bool` and `bool` then error(x) end return x, `number` + `any` end, `any`); note(ok, a, b) end",
    "do local function f(x, ...) if `bool` then return `function`(x, 2) end return ... end; local ok, a = pcall(f, `int`, `any`); note(ok, a, (pcall(f, 1))) end",
    "do local ok, a = pcall(function() local ok, b = pcall(function() if `when` then peek(3) pause(1) end return `number` end); if `bool` then error(b, 0) end return ok end); note(ok, a) end",
    // Views of arrays, defaults, and bytes that are counted from the end.
    "do local v = setmetatable({ [2] = `any` }, { __index = `array` }); for i = 0, 3 do note(v[i], rawget(v, i), rawget(`array`, i)) end end",
    "do local t = setmetatable({ 5 }, { __index = function(_, k) return k end }); for i = -1, 3 do t[i] = t[i] + t[`index` % 3] end; note(t[0], t[3], t.x) end",
    "do local s = `text`; note((s:byte(-1)), s:sub(-1), s:sub(-2, -2), (s:byte(-9)), s:sub(0, 0), s:byte(-2)) end",
    // Substrings that are only compared.
    "do local s, p = `text`, `text`; if s:sub(1, #p) == p then note(1) end; if p ~= s:sub(`index` % 7 - 3) then note(2) end; note(s:sub(2, `index` % 5) == 'ell') end",
    "do local s, p, i = `text`, `any`, 1; while i < 4 and s:sub(i, i + 1) ~= p do i = i + 1 end; local c = s:sub(i); if c == '' then peek(1) end; note(i) end",
    // Loads on both sides of a store that may or may not alias them.
    "do local a, b = `object`, `object`; local x = a.x; b.x = `number`; `=number` = x + a.x end",
    "do local a, b = `object`, `object`; local x = a.x; b[`bool` and 'x' or 'y'] = 3; `=number` = x - a.x end",
    "do local a, b = `array`, `array`; local x = a[1]; b[tick % 2 + 1] = tick; `=number` = x + a[1] end",
    "do local a, b = `array`, `array`; local n = #a; if #b < 9 then b[#b + 1] = n end; `=int` = n * 16 + #a end",
    "do local a = `array`; for i = 2, #a do a[i - 1], a[i] = a[i], a[i - 1] end end",
    "do local a = `array`; for i = 1, #a + 1 do `=number` = `same` + (a[i] or 0) end end",
    // Tables and closures that escape only now and then, or that live round a loop.
    "do local t = { x = `number`, y = 1 }; t.y = `number`; if tick % 37 == 0 then `=object` = setmetatable(t, Point) end; t.x = 2 end",
    "do local t = { `number` or 0, 2 }; local u = { t, t }; u[1][1] = tick; if `bool` then `=array` = u[2] end; note(u[2][1], #t) end",
    "do local t = { n = 0 }; t.self = t; for i = 1, 3 do t.self.n = t.n + `number` end; note(t.n, t.self == t) end",
    "do local a, b = point(1, 2), `object`; for i = 1, tick % 4 do a, b = b + a, a end; `=number` = a.x - b.y end",
    "do local a = {}; local b = `bool` and a or {}; a.x = `any`; b.x = `any`; note(a.x, a == b, next(b)) end",
    "do local n = `number`; local function add(x) n = n + x end; add(1); if `bool` then add(`number`) end; note(n) end",
    "do local n = tick; if n % 29 == 0 then `=function` = function() return n end end; n = -n end",
    "do local n = 0; pcall(function() n = 1; n = n + `any`; n = n + 1 end); note(n) end",
    "do local v = vector(`int`); note(#v, (-v).size, v .. 'x', 1 .. v, v(`list`), v.other, v < v) end",
    "do local v = vector(1); v.a, v[1.0], v.b = `list`; v.a = `any`; note(v.a, v.size) end",
];

pub const COMPOUND: &[&str] = &[
    "if `bool` then\n  `block`\nend",
    "if `bool` then\n  `block`\nelse\n  `block`\nend",
    "if `any` and `bool` then\n  `block`\nelseif `bool` or `bool` then\n  `block`\nelse\n  `block`\nend",
    "do\n  `block`\nend",
    "do\n  local `1` <close> = `bool` and closing(`any`) or nil\n  `block`\nend",
    "for `:int` = 1, `index` % 5 do\n  `loop`\nend",
    "for `:int` = `index` % 2, 2.5 do\n  `loop`\nend",
    "for `:int` = 3, -4, -3 do\n  `loop`\nend",
    "for `:int` = math.maxinteger - 2, math.huge do\n  `loop`\nend",
    "for `:int` = whole(`int`) % 3, 4, whole(`int`) % 3 + 1 do\n  `loop`\nend",
    "for `:float` = 0.5, 2, 0.75 do\n  `loop`\nend",
    "for `:int`, `:number` in ipairs(`array`) do\n  `loop`\nend",
    "for `:int`, `:float` in upto, 3, 0, closing(`int`) do\n  `loop`\nend",
    "for `:int`, `:float` in upto, 3, 0 do\n  `loop`\nend",
    "for `:text` in `text`:sub(1, 8):gmatch('%w%w?') do\n  `loop`\nend",
    "for `:text`, `:int` in string.gmatch(`text`:sub(1, 6), '(%a+)()') do\n  `loop`\nend",
    "local `1` = 0\nwhile `1` < 3 and `bool` do `1` = `1` + 1\n  `loop`\nend",
    "local `1` = 0\nrepeat `1` = `1` + 1 local `:bool` = `bool`\n  `loop`\nuntil `1` > 2 or `bool`",
    "for `:int` = 1, 3 do\n  do\n    `loop`\n    if `bool` then goto `1` end\n    `loop`\n  end\n  ::`1`::\nend",
    "do\n  local `1` = 0\n  ::`2`:: `1` = `1` + 1\n  `block`\n  if `1` < 2 and `bool` then goto `2` end\nend",
    "do\n  local `1` = 0\n  if `bool` then goto `3` end\n  ::`2`:: do\n    `block`\n  end\n  ::`3`:: `1` = `1` + 1\n  if `1` < 3 then goto `2` end\nend",
    "note(pcall(function(...)\n  `vararg`\n  return `number`, ...\nend, `list`))",
    "note(xpcall(function(`;number`)\n  `body`\n  if `bool` and `bool` then error({}) end\nend, trace, `number`))",
    "do\n  local `;any`, `;number`, `;object` = `any`, `number`, `object`\n  for _ = 1, 2 do\n    `loop`\n  end\n  note(`any`, `number`)\nend",
    "do\n  local function `1`(`;any`, `;any`)\n    `body`\n    return `any`\n  end\n  note(`1`(tick), `1`(`list`))\nend",
    "drive(function(`;int`)\n  `body`\n  pause(`list`)\n  `body`\nend, `int`)",
];

pub const LEAVE_LOOP: &str = "if `bool` then break end";
pub const LEAVE_FUNCTION: &str = "if `bool` then return `number` end";
pub const COLLECT_AT_TIMES: &str = "if tick % 50 == 0 then collectgarbage(tick % 500 == 0 and 'collect' or 'step') end";
pub const LATE_UPHEAVAL: &str = "if `when` then\n  `upheaval`\nend";

/// What compiled code may have come to rely on stops being true.
pub const UPHEAVALS: &[&str] = &[
    "`=int` = 3.0",
    "`=int` = '7'",
    "`=int` = box(`int`)",
    "`=int` = math.maxinteger",
    "`=float` = `int`",
    "`=float` = 0/0",
    "`=float` = -0.0",
    "`=number` = `number`",
    "`=number` = box(2)",
    "`=number` = nil",
    "`=text` = ('long '):rep(12)",
    "`=bool` = `any`",
    "`=array`[1] = 0.5",
    "`=array`[1] = box(1)",
    "`=array`.name = 'array'",
    "setmetatable(`=array`, { __index = function(_, k) return k == 0 and 9 or nil end })",
    "`=object` = proxy(`same`)",
    "`=object` = derived(`number`, `number`)",
    "`=object`.x = 0.25",
    "`=object`.scale = 0.5",
    "`=object`[1.5] = true",
    "for i = 1, 40 do `=object`['field' .. i] = i end",
    "`=object`.sum = function(self) return self.y end",
    "`=object`.x, Point.x = nil, 11",
    "setmetatable(`=object`, Derived)",
    "getmetatable(`=object`).__index = function(_, key) return rawget(Point, key) end",
    "setmetatable(`=map`, { __index = { x = 1 }, __newindex = function(t, k, v) note(k) rawset(t, k, v) end })",
    "Point.scale = `number`",
    "Point.extra = 5",
    "Point.__newindex = function(t, k, v) note(k) rawset(t, k, v) end",
    "Point.__eq = nil",
    "Point[false] = 1",
    "Derived.sum = nil",
    "function Point:sum() pause(self.x) return self.x - self.y end",
    "function Point:both() return self.y, self.x, self.scale end",
    "function Point:move(step) peek(2) self.y = step return self end",
    "function Point.__add(a, b) return derived(a.x, b.y) end",
    "`=function` = callable(`same`)",
    "`=function` = function(a, b) return 0.5, a, b end",
    "do local old = `=function`; `same` = function(...) return old(...) + 1 end end",
    "do local old = math.floor; function math.floor(x) return old(x) + 1 end end",
    "do local old = math.abs; function math.abs(x) return -old(x) end end",
    "do local old = string.byte; function string.byte(...) return old(...) end end",
    "do local old = string.find; function string.find(...) note(2) return old(...) end end",
    "do local old = type; function type(x) return x == 1 and 'one' or old(x) end end",
    "do local old = ipairs; function ipairs(t) return old({ t[1] }) end end",
    "do local old = select; function select(...) note(1) return old(...) end end",
    "do local old = setmetatable; function setmetatable(t, m) t.extra = 3 return old(t, m) end end",
    "math = setmetatable({}, { __index = math })",
    "debug.setmetatable(nil, { __index = function() return 1 end, __add = function() return 2 end })",
    "_G[tick] = true",
    "peek(1)",
    "peek(2)",
    "poke(1, 5)",
    "poke(2, 4.0)",
    "rewire(debug.getinfo(1).func, 6)",
    "watch(12)",
    "print(trace('here'))",
    "error('late')",
    "error(`any`, 2)",
    "note(pause(`list`))",
    "collectgarbage()",
    "collectgarbage('step')",
    "function Vector:__index(key) return pause(key) end",
    "Vector.__newindex = nil",
    "function Vector:__newindex(key) return note(key) end",
    "getmetatable('').__tostring = function(text) return 'was ' .. #text end",
    "Point.__index = Derived.__index == Derived and { sum = Point.both, both = Point.both, move = Point.move, scale = 3 }",
    "debug.upvaluejoin(point, jit and 1 or 2, derived, jit and 1 or 2)",
];

/// Loops that run hot. Each advances `tick`, and takes `rounds` from its caller.
pub const HOT_LOOPS: &[&str] = &[
    "for `:int` = 1, rounds do tick = tick + 1\n  `hot`\nend",
    "for `:int` = rounds, 1, -1 do tick = tick + 1\n  `hot`\nend",
    "for `:float` = 1.0, rounds do tick = tick + 1\n  `hot`\nend",
    "for `:int` in upto, rounds, 0 do tick = tick + 1\n  `hot`\nend",
    "while rounds > 0 do rounds, tick = rounds - 1, tick + 1\n  `hot`\nend",
    "local function `1`(`;int`)\n  `hot`\nend\nfor i = 1, rounds do tick = tick + 1 `1`(i) end",
    "local function `1`(`;int`)\n  `hot`\nend\nfor i = 1, rounds do tick = tick + 1 note(pcall(`1`, i)) end",
];
