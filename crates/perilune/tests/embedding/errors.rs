//! Errors and panics crossing between Rust and Lua.

use std::num::ParseIntError;
use std::panic::{AssertUnwindSafe, catch_unwind};

use perilune::prelude::*;
use perilune::{Error, Function, Result, Table, Value};

use crate::root;

#[test]
fn a_rust_error_survives_being_caught_and_raised_again() -> Result<()> {
    let lua = Lua::new();
    lua.globals()
        .set("parse", lua.create_function(|_, text: String| text.parse::<i32>().into_lua_err().context("parsing"))?)?;
    lua.globals().set("through", lua.create_function(|_, inner: Function| inner.call::<()>(()))?)?;
    let source = "through(coroutine.wrap(function() local _, e = pcall(parse, 'x'); text = tostring(e); error(e) end))";
    let error = lua.load(source).exec().unwrap_err();
    assert!(error.downcast_ref::<ParseIntError>().is_some() && error.chain().any(|cause| cause.is::<ParseIntError>()));
    assert!(lua.globals().get::<String>("text")?.starts_with("parsing\ninvalid digit"));
    assert_eq!(error.to_string().matches("stack traceback").count(), 1);
    Ok(())
}

#[test]
fn a_thrown_table_is_the_same_table_on_every_side() -> Result<()> {
    let lua = Lua::new();
    let thrown: Table = lua.load("setmetatable({}, {__tostring = function() return 'custom' end})").eval()?;
    let through = lua.create_function(|_, (inner, value): (Function, Value)| inner.call::<()>(value))?;
    let error = through.call::<()>((lua.globals().get::<Function>("error")?, &thrown)).unwrap_err();
    assert_eq!(error.thrown(&lua), Some(thrown.clone()));
    assert!(error.to_string().starts_with("runtime error: custom\nstack traceback"), "{error}");
    assert!(
        lua.load("local through, t = ...; return select(2, pcall(through, error, t)) == t")
            .call::<bool>((through, thrown))?
    );
    let error = lua
        .load("local m = {}; m.__tostring = function(t) error(t) end; error(setmetatable({}, m))")
        .exec()
        .unwrap_err();
    assert!(error.to_string().starts_with("runtime error: table: "), "{error}");
    Ok(())
}

#[test]
fn a_bad_argument_says_which() -> Result<()> {
    let lua = Lua::new();
    let error = lua.create_function(|_, _: (i32, Table)| Ok(()))?.call::<()>((1, true)).unwrap_err();
    assert!(error.to_string().starts_with("bad argument #2: error converting Lua boolean to table"), "{error}");
    Ok(())
}

#[test]
fn no_script_swallows_a_panic() -> Result<()> {
    let lua = Lua::new();
    lua.globals()
        .set("explode", lua.create_function(|_, ()| -> Result<()> { std::panic::resume_unwind(Box::new(7_u8)) })?)?;
    lua.globals().set("ignoring", lua.create_function(|_, inner: Function| Ok(inner.call::<()>(()).is_ok()))?)?;
    for source in [
        "pcall(explode)",
        "xpcall(error, explode)",
        "coroutine.resume(coroutine.create(explode))",
        "pcall(table.sort, {1, 2}, explode)",
        "load(explode)",
        "pcall(ignoring, explode)",
        "pcall(function() local x <close> = setmetatable({}, {__close = explode}) end)",
        "setmetatable({}, {__gc = explode}); collectgarbage()",
        "error(setmetatable({}, {__tostring = explode}))",
    ] {
        let outcome = catch_unwind(AssertUnwindSafe(|| lua.load(format!("{source}; survived = true")).exec()));
        assert_eq!(outcome.expect_err(source).downcast_ref(), Some(&7_u8));
        assert!(lua.load("survived == nil").eval::<bool>()?, "{source}");
    }
    Ok(())
}

#[test]
fn a_panic_while_dropping_reaches_the_host() -> Result<()> {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(()));
        }
    }
    let lua = Lua::new();
    lua.create_any_userdata(Bomb)?;
    assert!(catch_unwind(AssertUnwindSafe(|| lua.load("pcall(collectgarbage)").exec())).is_err());
    lua.globals().set("kept", [LuaAnyUserData::wrap(Bomb), LuaAnyUserData::wrap(Bomb)])?;
    assert!(catch_unwind(AssertUnwindSafe(|| drop(lua))).is_err());
    Ok(())
}

#[test]
fn recursion_through_rust_is_an_error_on_a_small_stack() {
    let recurse = || {
        let lua = Lua::new();
        let again = lua.create_function(|lua, ()| lua.load("again()").exec())?;
        let resume =
            lua.create_function(|lua, ()| lua.create_thread(lua.globals().get("resume")?)?.resume::<()>(()))?;
        let index = lua.create_function(|_, (table, key): (Table, Value)| table.get::<Value>(key))?;
        for (name, function) in [("again", again), ("resume", resume), ("index", index)] {
            lua.globals().set(name, function)?;
        }
        for source in [
            "again()",
            "resume()",
            "local function f() return ('x'):gsub('x', f) end f()",
            "local function f() local _, e = pcall(table.sort, {1, 2}, f); load(('('):rep(190) .. 1 .. (')'):rep(190)); error(e, 0) end f()",
            "return setmetatable({}, {__index = index}).x",
        ] {
            assert!(root(lua.load(source).exec()).to_string().contains("stack overflow"), "{source}");
        }
        Result::Ok(())
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(move || recurse().unwrap()).unwrap().join().unwrap();
}

#[test]
fn an_error_cannot_be_wrapped_without_end() -> Result<()> {
    let lua = Lua::new();
    let rethrow = lua.create_function(|_, error: Error| Err::<(), _>(error))?;
    let source = "local rethrow, e = ..., 'first'; for _ = 1, 1000 do e = select(2, pcall(rethrow, e)) end; error(e)";
    let error = lua.load(source).call::<()>(rethrow).unwrap_err();
    assert!(error.chain().count() < 300 && error.to_string().contains("first"));
    Ok(())
}

#[test]
fn a_mutable_callback_refuses_to_be_reentered() -> Result<()> {
    let lua = Lua::new();
    let function = lua.create_function_mut(|_, itself: Function| itself.call::<()>(&itself))?;
    assert!(matches!(root(function.call::<()>(&function)), Error::RecursiveMutCallback));
    Ok(())
}
