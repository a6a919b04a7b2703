use perilune_runtime::{Native, builtins};

use crate::{load, runtime};

/// The chunk's results, or its error, with and without a collection at every opportunity.
#[track_caller]
fn check(source: &str, expected: &str) {
    for stress in [false, true] {
        let mut runtime = runtime(stress);
        let mut lua = runtime.lua();
        let wrap = Native::new(&lua, |lua| lua.give(builtins::wrap(lua, lua.new_thread(lua.get(1)))));
        let setmetatable = Native::new(&lua, |lua| {
            lua.set_metatable(lua.arg(1), lua.arg(2).as_table());
            lua.give(lua.arg(1))
        });
        for (name, function) in [
            ("pcall", builtins::pcall(&lua)),
            ("xpcall", builtins::xpcall(&lua)),
            ("yield", builtins::yield_values(&lua)),
            ("wrap", wrap),
            ("setmetatable", setmetatable),
        ] {
            lua.globals().set_named(&lua, name, function).unwrap();
        }
        load(&lua, source);
        let count = lua.protected_call(0, None).unwrap_or(1);
        let texts: Vec<_> = (1..=count).map(|index| lua.plain_text(lua.arg(index)).unwrap().as_bytes()).collect();
        assert_eq!(String::from_utf8_lossy(&texts.join(&b' ')), expected);
    }
}

#[test]
fn calls_and_varargs() {
    check("local function f(n) if n < 2 then return n end return f(n-1) + f(n-2) end return f(15)", "610");
    check("local function f(a, ...) return ..., a, ... end return f(1, 2, 3)", "2 1 2 3");
    check("local function f(n, ...) if n == 0 then return ... end return f(n-1, n, ...) end return f(3)", "1 2 3");
}

#[test]
fn tables_outlive_collections() {
    check(
        "local t = {} for i = 1, 3000 do t[i] = {x = i, 'v' .. i}; t['k' .. i] = t[i] end return #t, t.k7[1], t[3000].x",
        "3000 v7 3000",
    );
    check(
        "local f = {} for i = 1, 3 do f[i] = function() i = i + 1 return i end end return f[1](), f[1](), f[3]()",
        "2 3 4",
    );
}

#[test]
fn errors_name_the_culprit() {
    check("local t = {} return t.x.y", "test:1: attempt to index a nil value (field 'x')");
    check("local function f() return 1 + f() end return pcall(f)", "false test:1: stack overflow");
    check(
        "return xpcall(function() return 1 // 0 end, function(e) return e .. '!' end)",
        "false test:1: attempt to divide by zero!",
    );
}

#[test]
fn yields_cross_pcall_metamethods_and_closing() {
    let source = "
        local t = setmetatable({}, {__index = function(_, k) return yield(k) end, __close = function() yield('closing') end})
        local f = wrap(function() return pcall(function() local c <close> = t; return t.a + t.b end) end)
        return f(), f(1), f({}), f()";
    check(source, "a b closing false test:3: attempt to perform arithmetic on a table value (field 'b')");
}
