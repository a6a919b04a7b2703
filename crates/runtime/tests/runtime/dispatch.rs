//! No handler may keep a native frame. This can fail only in an optimised build, which CI also runs.

use perilune_runtime::{Intrinsic, Lua, Native, Outcome, Result, builtins};

use crate::{load, runtime};

/// Where the native stack has got to.
fn depth(lua: &mut Lua<'_>) -> Result<Outcome> {
    let marker = 0_u8;
    lua.give(std::ptr::from_ref(std::hint::black_box(&marker)) as i64)
}

/// Runs often enough for every cache to be filled, and then to give up on the tables of many shapes.
const EVERY_OPERATION: &str = "
    local i, f, s, long, up = 7, 2.5, 'text', 'a string that is too long for the runtime to intern it', {n = 0}
    local function nothing() end
    local function same(...) return ... end
    local function first(a, b) up = up return a end
    local function tail(a) return first(a) end
    local function native_tail() return depth() end
    local function count(n, ...) local a, b = ... return n end
    local class = {method = first}
    local meta = {__index = class, __add = first, __lt = first, __len = first, __concat = first, __call = first,
                  __eq = first, __unm = first, __bnot = first, __close = nothing}
    local object, proxy = setmetatable({x = 1}, meta), setmetatable({}, {__index = first, __newindex = nothing})
    setmetatable(s, {__index = class})
    local shapes, keyed, list = {}, {[0.5] = 1, [-1] = 1, name = 1}, {1, 2, 3}
    for n = 1, 12 do shapes[n] = {['field' .. n] = n, x = n} end
    local thread = wrap(function() while true do yield(1) end end)
    local function body(round)
        local a, b, c
        a, b, c = i, f, nil; a = 1; b = up; c = list[i]; a = i; b = 2; c = up; first(a, b); first(1); first(up)
        NUMBERS
        a, b, c = -i, -f, ~i; a, b, c = not a, #s, #list; a = i < f; b = c or a; c = b and a
        a = i == 7 or i == 7.5 or s == 'x' or s == long or long == 'a string that is too long for the runtime, and differs'
        a = i ~= 8 and f ~= 2 and s ~= 'x' and s ~= nil and a ~= true and list ~= keyed and i ~= f and object ~= proxy
        a = s .. i .. f; a = object + 1; a = object < object; a = #object; a = object .. s; a = object(); a = -object; a = ~object
        a = object.x; a = object.method; a = object:method(); a = s:method(); a = proxy.x; a = proxy[1]; a = keyed.name
        object.x = i; object.y = nil; proxy.x = 1; proxy[1] = 1; keyed.name = 2; up.n = {}; a = up.n; global = i; a = global
        local shaped = shapes[round % 12 + 1]; a = shaped.x; shaped.x = i; a = shaped.absent
        a = list[1]; a = list[9]; a = list[round % 3 + 1]; a = keyed[0.5]; a = keyed[-1]; a = keyed[s]; a = keyed[list]
        list[1] = i; list[2] = 2; list[round % 3 + 1] = {}; list[round % 3 + 1] = true
        keyed[-1] = i; keyed[s] = 1; keyed[list] = {}; keyed[0.5] = 2; keyed[round + 99] = i; keyed[round + 99] = nil
        local made = {1, 2, x = 3}; made.y = 4; made[3] = 5; same(made).z = 6; made = {same(1, 2)}
        for n = 1, 2 do end; for n = 2, 1, -1 do end; for n = 1.5, 2 do end; for n = 1, 0 do end
        for k, v in next, list do end; for k, v in next, keyed do end; for k, v in items, list, 0 do end
        for k in nothing do end; while a ~= 1 do a = 1 end; repeat a = a + 1 until a > 2
        do local captured = 1; a = function() captured = {} end; a() end
        do local closed <close> = object end
        nothing(); a, b = first(1); tail(1); native_tail(); count(1, same(1, 2)); count(); type(a); pcall(first, 1); thread()
    end
    local before, grown = depth(), 0
    for round = 1, 60 do
        body(round)
        if depth() ~= before then grown = grown + 1 end
    end
    return grown";

#[test]
fn no_handler_keeps_a_native_frame() {
    let operands = ["i", "f", "3", "1.5"];
    let mut numbers = String::new();
    for (left, right) in operands.into_iter().flat_map(|left| operands.map(|right| (left, right))) {
        for op in ["+", "-", "*", "/", "%", "//", "^"] {
            numbers += &format!("a = {left} {op} {right}; ");
        }
        for op in ["<", "<=", ">", ">=", "==", "~="] {
            numbers += &format!("if {left} {op} {right} then a = 1 end if not ({left} {op} {right}) then a = 1 end ");
        }
    }
    for op in ["&", "|", "~", "<<", ">>"] {
        numbers += &format!("a = i {op} i; a = i {op} 3; a = 3 {op} i; a = i {op} 2.0; ");
    }
    let mut runtime = runtime(false);
    let mut lua = runtime.lua();
    let ending = |intrinsic| Native::with(&lua, |lua| lua.results(0), intrinsic, 0, &[]);
    let set_metatable = Native::new(&lua, |lua| {
        lua.set_metatable(lua.arg(1), lua.arg(2).as_table());
        lua.give(lua.arg(1))
    });
    for (name, function) in [
        ("depth", Native::new(&lua, depth)),
        ("items", ending(Intrinsic::IpairsIterator)),
        ("next", ending(Intrinsic::Next)),
        ("pcall", builtins::pcall(&lua)),
        ("setmetatable", set_metatable),
        ("type", ending(Intrinsic::Type)),
        ("wrap", Native::new(&lua, |lua| lua.give(builtins::wrap(lua, lua.new_thread(lua.get(1)))))),
        ("yield", builtins::yield_values(&lua)),
    ] {
        lua.globals().set_named(&lua, name, function).unwrap();
    }
    load(&lua, &EVERY_OPERATION.replace("NUMBERS", &numbers));
    assert_eq!(lua.protected_call(0, None), Ok(1), "{:?}", lua.peek());
    assert_eq!(lua.peek().as_integer(), Some(0));
}
