//! Handles that outlive their state or scope, handles from another state, and every order of drops.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use perilune::{AnyUserData, Error, Function, Lua, ObjectLike, Result, Table, Value};

use crate::{Drops, Token, root, with_debug};

#[test]
fn a_handle_that_outlives_its_state_gives_errors() -> Result<()> {
    let lua = Lua::new();
    let (table, string, function) = (lua.globals(), lua.create_string("text")?, lua.load("").into_function()?);
    let (thread, userdata, chunk) = (lua.create_thread(function.clone())?, lua.create_any_userdata(1)?, lua.load(""));
    drop(lua);
    let outcomes = [
        table.set(1, 1),
        string.to_str().map(drop),
        function.call(()),
        thread.resume(()),
        userdata.destroy(),
        chunk.exec(),
    ];
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::StateClosed))), "{outcomes:?}");
    assert!(table.is_empty() && string.as_bytes().is_empty() && thread.is_finished() && function.dump(true).is_empty());
    assert_eq!(table.clone().pairs::<Value, Value>().map(|entry| entry.is_err()).collect::<Vec<_>>(), [true]);
    Ok(())
}

#[test]
fn a_handle_from_another_state_gives_errors() -> Result<()> {
    let (lua, other) = (Lua::new(), Lua::new());
    let (table, function) = (other.create_table()?, other.load("").into_function()?);
    let thread = lua.create_thread(lua.load("").into_function()?)?;
    let returning = table.clone();
    for outcome in [
        lua.globals().set("x", &table),
        lua.globals().set_metatable(Some(table.clone())),
        lua.set_globals(table.clone()),
        lua.load("").set_environment(table.clone()).exec(),
        lua.create_registry_value(other.create_string("x")?).map(drop),
        lua.create_thread(function.clone()).map(drop),
        lua.create_function(move |_, ()| Ok(returning.clone()))?.call(()),
        thread.reset(function),
        thread.resume(&table),
    ] {
        assert!(matches!(root(outcome), Error::ForeignHandle));
    }
    assert!(matches!(lua.registry_value::<i32>(&other.create_registry_value(1)?), Err(Error::MismatchedRegistryKey)));
    Ok(())
}

#[test]
fn everything_can_be_dropped_in_any_order() -> Result<()> {
    const PIECES: usize = 6;
    for mut order in 0..(1..=PIECES).product() {
        let (lua, drops) = (Lua::new_with(perilune::StdLib::NONE, Default::default())?, Drops::default());
        let userdata = lua.create_userdata(drops.token())?;
        let (captured, token) = (userdata.clone(), drops.token());
        let function = lua.create_function(move |_, ()| Ok((captured.clone(), token.0.count())))?;
        lua.set_app_data((function.clone(), drops.token()));
        let text = lua.create_string("a string that is longer than those which are interned")?.to_str()?;
        let mut pieces: Vec<Box<dyn Any>> = vec![
            Box::new(userdata.borrow::<Token>()?),
            Box::new((userdata.hold(function.clone())?, lua.create_registry_value(&function)?)),
            Box::new(text),
            Box::new(function),
            Box::new(userdata),
            Box::new(lua),
        ];
        while !pieces.is_empty() {
            let count = pieces.len();
            drop(pieces.remove(order % count));
            order /= count;
            let mut texts = pieces.iter().filter_map(|piece| piece.downcast_ref::<perilune::BorrowedStr>());
            assert!(texts.all(|text| text.ends_with("interned")));
        }
        assert_eq!(drops.count(), 3);
    }
    Ok(())
}

#[test]
fn the_last_owner_can_go_while_the_state_runs() -> Result<()> {
    let (lua, drops) = (Lua::new(), Drops::default());
    lua.globals().set("token", drops.token())?;
    let (mut owner, seen) = (Some(lua.clone()), drops.clone());
    let release = lua.create_function_mut(move |_, ()| Ok((owner.take().is_some(), seen.count())))?;
    let script = lua.load("local _, drops = (...)(); return drops, ('x'):rep(3)").into_function()?;
    drop(lua);
    assert_eq!(script.call::<(usize, String)>(release)?, (0, "xxx".into()));
    assert_eq!(drops.count(), 1);
    Ok(())
}

#[test]
#[allow(clippy::arc_with_non_send_sync, reason = "it is `Send` under the feature that needs it to be")]
fn closing_runs_finalizers_which_may_keep_the_state() -> Result<()> {
    let (lua, kept) = (Lua::new(), Arc::new(Mutex::new(None)));
    let keeper = kept.clone();
    let keep =
        lua.create_function(move |_, text: perilune::BorrowedStr| Ok(keeper.lock().unwrap().replace(text).is_some()))?;
    lua.load("local keep = ...; x = setmetatable({}, {__gc = function() keep(('bye'):rep(20)) end})")
        .call::<()>(keep)?;
    let weak = lua.weak();
    drop(lua);
    let text = kept.lock().unwrap().take().unwrap();
    assert_eq!(&*text, "bye".repeat(20));
    drop(text);
    assert!(weak.try_upgrade().is_none());
    Ok(())
}

#[test]
fn handles_are_limited_only_by_memory_and_keep_their_values() -> Result<()> {
    let lua = Lua::new();
    let tables = (0..1_100_000).map(|_| lua.create_table()).collect::<Result<Vec<Table>>>()?;
    tables.iter().step_by(1000).zip(0..).try_for_each(|(table, index)| table.set(1, format!("item {index}")))?;
    lua.gc_collect()?;
    assert_eq!(tables[1_000_000].get::<String>(1)?, "item 1000");
    drop(tables);
    lua.gc_collect()?;
    assert!(lua.used_memory() < 1 << 20);
    Ok(())
}

#[test]
fn a_host_that_only_allocates_does_not_grow() -> Result<()> {
    let lua = Lua::new();
    let globals = lua.globals();
    (0..100_000).try_for_each(|index| globals.get::<Value>(format!("{index:>100}")).map(drop))?;
    (0..100_000).try_for_each(|index| globals.set("x", format!("{index:>100}")))?;
    assert!(lua.used_memory() < 4 << 20, "{}", lua.used_memory());
    Ok(())
}

#[test]
fn a_scope_takes_back_what_it_lent_even_after_a_panic() -> Result<()> {
    let (lua, drops, mut number) = (Lua::new(), Drops::default(), 1);
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        lua.scope(|scope| -> Result<()> {
            let token = drops.token();
            lua.globals().set("call", scope.create_function(move |_, ()| Ok(token.0.count()))?)?;
            lua.globals().set("owned", scope.create_userdata(drops.token())?)?;
            let lent = scope.create_any_userdata_ref_mut(&mut number)?;
            lent.borrow_mut_scoped(|number: &mut i32| *number += 1)?;
            assert!(lent.borrow::<i32>().is_err() && lent.take::<i32>().is_err());
            lua.globals().set("lent", lent)?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert_eq!((unwound.is_err(), number, drops.count()), (true, 2, 2));
    assert!(matches!(root(lua.load("call()").exec()), Error::CallbackDestructed));
    assert!(matches!(root(lua.load("return owned.x").exec()), Error::UserDataDestructed));
    assert!(matches!(
        root(lua.globals().get::<AnyUserData>("lent")?.borrow_scoped(|_: &i32| ())),
        Error::UserDataDestructed
    ));
    Ok(())
}

#[test]
fn the_debug_library_cannot_free_what_rust_is_using() -> Result<()> {
    struct Busy(Token);
    impl perilune::UserData for Busy {
        fn add_methods<M: perilune::UserDataMethods<Self>>(methods: &mut M) {
            methods.add_method("run", |lua, this, ()| {
                lua.globals().call_function::<()>("meddle", ())?;
                Ok(this.0.0.count())
            });
        }
    }
    let (lua, drops) = (with_debug(), Drops::default());
    let token = drops.token();
    lua.globals().set("make", lua.create_function(move |_, ()| Ok(Busy(token.0.token())))?)?;
    let resume = lua.create_function(|lua, body: Function| lua.create_thread(body)?.resume::<i32>(()))?;
    let source = r#"
        local resume = ...
        function meddle()
            assert(not debug.setupvalue(debug.getinfo(2, "f").func, 1, nil))
            for index = 1, 9 do debug.setlocal(2, index, nil) end
            collectgarbage()
        end
        local main = coroutine.running()
        assert(resume(function()
            for index = 1, 9 do debug.setlocal(main, 0, index, main) end
            return 5
        end) == 5)
        return make():run()
    "#;
    assert_eq!(lua.load(source).call::<usize>(resume)?, 0);
    Ok(())
}
