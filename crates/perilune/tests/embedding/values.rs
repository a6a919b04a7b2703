//! Conversions, tables, functions, chunks and coroutines.

use std::collections::{BTreeMap, BTreeSet};

use perilune::chunk::ChunkMode;
use perilune::prelude::*;
use perilune::{Error, Function, Result, Table, Value, Variadic, Version};

#[test]
fn the_stack_and_the_value_convert_alike() -> Result<()> {
    fn check<T: FromLua + PartialEq + std::fmt::Debug>(lua: &Lua, source: &str, expected: Option<T>) {
        assert_eq!(lua.load(source).eval::<T>().ok(), expected, "{source} on the stack");
        assert_eq!(lua.unpack::<T>(lua.load(source).eval().unwrap()).ok(), expected, "{source} as a value");
    }
    let lua = Lua::new();
    for (source, expected) in [("255", Some(255)), ("256", None), ("-1", None), ("3.0", Some(3)), ("3.5", None)] {
        check::<u8>(&lua, source, expected);
    }
    check(&lua, "' 0x10 '", Some(16));
    check(&lua, "2^63", Some(1_u64 << 63));
    check::<i64>(&lua, "2^63", None);
    check::<i64>(&lua, "0/0", None);
    check(&lua, "7", Some(7.0));
    check(&lua, "0", Some(true));
    check(&lua, "1.5", Some("1.5".to_string()));
    check::<String>(&lua, r"'\xff'", None);
    check(&lua, "'é'", Some('é'));
    check(&lua, "nil", Some(None::<i32>));
    check(&lua, "{1, 2, nil, 4}", Some(vec![1, 2]));
    check::<[i32; 3]>(&lua, "{1, 2}", None);
    check(&lua, "{a = 1}", Some(BTreeMap::from([("a".to_string(), 1)])));
    check(&lua, "{true, true}", Some(BTreeSet::from([1, 2])));
    check(&lua, "{5, 6}", Some(BTreeSet::from([5, 6])));
    assert_eq!(lua.pack(u64::MAX)?, Value::Number(u64::MAX as f64));
    Ok(())
}

#[test]
fn values_spread_over_tuples() -> Result<()> {
    let lua = Lua::new();
    let echo = lua.create_function(|_, (first, rest): (Option<i32>, Variadic<i32>)| Ok((rest.len(), first, rest)))?;
    assert_eq!(echo.call::<(usize, i32, i32, i32, Option<i32>)>((1, 2, 3))?, (2, 1, 2, 3, None));
    assert_eq!(echo.bind(7)?.bind(8)?.call::<(usize, i32, i32, i32)>(9)?, (2, 7, 8, 9));
    assert_eq!(echo.call::<usize>(Variadic::from_iter(0..50_000))?, 49_999);
    assert!(matches!(echo.call::<()>(Variadic::from_iter(0..1_100_000)), Err(Error::StackError)));
    let fallible = Function::wrap_raw(|n: i32| if n > 0 { Ok(n) } else { Err("negative") });
    assert_eq!(lua.load("return (...)(-1)").call::<(Value, String)>(fallible)?, (Value::Nil, "negative".into()));
    Ok(())
}

#[test]
fn tables_use_metamethods_unless_raw() -> Result<()> {
    let lua = Lua::new();
    let source = "local t = {10, 20}; return setmetatable({}, {__index = t, __newindex = t, __len = function() return #t end}), t";
    let (proxy, target): (Table, Table) = lua.load(source).call(())?;
    proxy.push(30)?;
    proxy.remove(1)?;
    assert_eq!(target, [20, 30]);
    assert_eq!((proxy.pop::<i32>()?, proxy.len()?, proxy.raw_len()), (30, 1, 0));
    assert_eq!((proxy.get::<i32>(1)?, proxy.raw_get::<Option<i32>>(1)?), (20, None));
    target.raw_insert(1, 5)?;
    assert_eq!(target, [5, 20]);
    assert!(target.raw_insert(4, 0).is_err() && target.set(f64::NAN, 1).is_err() && target.set(Value::Nil, 1).is_err());
    target.set("inner", lua.create_table_from([("a b", [1, 2])])?)?;
    assert_eq!(target.get_path::<i32>("inner['a b'][2]")?, 2);
    assert_eq!(target.get_path::<Option<i32>>("absent?.deeper")?, None);
    assert_eq!(
        format!("{target:#?}").split_whitespace().collect::<String>(),
        r#"{[1]=5,[2]=20,inner={["ab"]={1,2,},},}"#
    );
    target.clear()?;
    assert!(target.is_empty());
    Ok(())
}

#[test]
fn entries_can_be_removed_during_iteration() -> Result<()> {
    let lua = Lua::new();
    let table = lua.create_table_from((0..300).map(|n| (format!("key {n}"), n)))?;
    let mut sum = 0;
    table.for_each(|key: String, value: i32| {
        sum += value;
        table.set(key, Value::Nil).and_then(|()| lua.gc_step().map(drop))
    })?;
    assert_eq!((sum, table.is_empty()), (299 * 150, true));
    Ok(())
}

#[test]
fn chunks_have_names_modes_and_environments() -> Result<()> {
    let lua = Lua::new();
    let function =
        lua.load("return x").set_name("=mine").set_environment(lua.create_table_from([("x", 1)])?).into_function()?;
    assert_eq!((function.call::<i32>(())?, function.info().short_src.as_deref()), (1, Some("mine")));
    assert!(function.set_environment(lua.create_table_from([("x", 2)])?)?);
    assert_eq!((function.call::<i32>(())?, function.environment().unwrap().get::<i32>("x")?), (2, 2));
    lua.globals().set("x", 3)?;
    assert_eq!(lua.load(function.dump(true)).eval::<i32>()?, 3);
    assert!(lua.load(function.dump(false)).set_mode(ChunkMode::Text).exec().is_err());
    assert!(matches!(lua.load("if x then").exec(), Err(Error::SyntaxError { incomplete_input: true, .. })));
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(file.path(), b"\xef\xbb\xbf#!/usr/bin/env lua\r\nreturn '\xff', 4\r\n")?;
    assert_eq!(lua.load(file.path()).eval::<(Value, i32)>()?.1, 4);
    Ok(())
}

#[test]
fn a_coroutine_can_be_reset_in_any_state() -> Result<()> {
    let lua = Lua::new();
    let source =
        "local x <close> = setmetatable({}, {__close = function() closed = true end}); error(coroutine.yield(...), 0)";
    let body = lua.load(source).into_function()?;
    let thread = lua.create_thread(body.clone())?;
    assert_eq!(thread.resume::<i32>(1)?, 1);
    thread.reset(body.clone())?;
    assert!(lua.globals().get::<bool>("closed")?);
    assert_eq!(thread.resume::<i32>(2)?, 2);
    assert!(
        matches!(thread.resume::<()>("bang"), Err(Error::RuntimeError(text)) if text.starts_with("bang\nstack traceback"))
    );
    assert!(thread.is_error() && matches!(thread.resume::<()>(()), Err(Error::CoroutineUnresumable)));
    assert!(thread.reset(body.clone()).is_err());
    thread.reset(body)?;
    assert_eq!(thread.resume::<i32>(3)?, 3);
    Ok(())
}

#[test]
fn modules_registry_values_and_app_data() -> Result<()> {
    let lua = Lua::new();
    lua.register_module("ready", 1)?;
    lua.preload_module("later", lua.create_function(|lua, ()| Ok(*lua.app_data_ref::<i32>().unwrap()))?)?;
    assert_eq!((lua.set_app_data(1), lua.set_app_data(2)), (None, Some(1)));
    assert_eq!(lua.load("require 'ready' + require 'later'").eval::<i32>()?, 3);
    let borrowed = lua.app_data_mut::<i32>();
    assert!(lua.try_app_data_ref::<i32>().is_err() && lua.try_set_app_data(3).is_err());
    drop(borrowed);
    let mut key = lua.create_registry_value("first")?;
    let id = key.id();
    lua.replace_registry_value(&mut key, [1, 2])?;
    lua.gc_collect()?;
    assert_eq!((lua.registry_value::<Vec<i32>>(&key)?, key.id()), (vec![1, 2], id));
    Ok(())
}

#[test]
fn both_versions_live_side_by_side() -> Result<()> {
    let [old, new] = [Version::Lua54, Version::Lua55]
        .map(|version| Lua::new_with(LuaStdLib::ALL, LuaOptions::new().version(version)));
    let (old, new, source) = (old?, new?, "global<const> *; return _VERSION");
    assert_eq!(new.load(source).eval::<String>()?, "Lua 5.5");
    assert!(matches!(old.load(source).exec(), Err(Error::SyntaxError { .. })));
    assert_eq!(Lua::new().version(), if cfg!(feature = "lua55") { Version::Lua55 } else { Version::Lua54 });
    Ok(())
}

#[cfg(feature = "send")]
#[test]
fn threads_share_a_state() -> Result<()> {
    let lua = Lua::new();
    let count: Function = lua.load("local n = 0; return function(t) n = n + #t; return n end").call(())?;
    std::thread::scope(|threads| {
        for (lua, count) in (0..4).map(|_| (lua.clone(), count.clone())) {
            threads.spawn(move || (0..500).for_each(|_| count.call(lua.create_sequence_from([1]).unwrap()).unwrap()));
        }
    });
    assert_eq!(count.call::<i32>("")?, 2000);
    Ok(())
}
