//! Hooks, the stack, warnings and the collector's controls.

use perilune::debug::DebugEvent;
use perilune::prelude::*;
use perilune::{Error, HookTriggers, Result, VmState};

fn note<T: Send + 'static>(lua: &Lua, item: T) {
    lua.app_data_mut::<Vec<T>>().unwrap().push(item);
}

#[test]
fn a_hook_sees_lines_and_calls_in_new_coroutines_too() -> Result<()> {
    let lua = Lua::new();
    lua.set_app_data(Vec::<usize>::new());
    lua.set_global_hook(HookTriggers::EVERY_LINE, |lua, debug| {
        assert_eq!((debug.event(), debug.source().short_src.as_deref()), (DebugEvent::Line, Some("hooked")));
        note(lua, debug.current_line().unwrap());
        Ok(VmState::Continue)
    })?;
    lua.load("co = coroutine.wrap(function()\ncoroutine.yield()\nend)\nco()").set_name("=hooked").exec()?;
    lua.remove_global_hook();
    lua.load("co()").exec()?;
    assert_eq!(lua.remove_app_data::<Vec<usize>>().unwrap(), [1, 3, 1, 3, 4, 2]);
    Ok(())
}

#[test]
fn the_global_hook_reaches_threads_that_an_unhooked_thread_makes() -> Result<()> {
    let lua = Lua::new();
    lua.set_global_hook(HookTriggers::EVERY_LINE, |_, _| Err(Error::runtime("hooked")))?;
    lua.remove_hook();
    let body = lua.load("return 1").into_function()?;
    assert_eq!(body.call::<i64>(())?, 1);
    assert!(lua.create_thread(body.clone())?.resume::<i64>(()).unwrap_err().to_string().contains("hooked"));
    lua.remove_global_hook();
    assert_eq!(lua.create_thread(body)?.resume::<i64>(())?, 1);
    Ok(())
}

#[test]
fn a_hook_can_fail_and_can_yield() -> Result<()> {
    let lua = Lua::new();
    let every = HookTriggers::new().every_nth_instruction(100);
    let thread =
        lua.create_thread(lua.load("local n = 0; for i = 1, 200 do n = n + i end; return n").into_function()?)?;
    thread.set_hook(every, |_, _| Ok(VmState::Yield))?;
    let results: Vec<Option<i64>> = std::iter::from_fn(|| thread.resume(()).ok()).collect();
    assert!(results.len() > 2 && results.last() == Some(&Some(20_100)), "{results:?}");
    lua.set_hook(every, |_, _| Err(Error::runtime("enough")))?;
    assert!(matches!(lua.load("while true do end").exec(), Err(Error::RuntimeError(text)) if text == "enough"));
    Ok(())
}

#[test]
fn a_callback_can_look_at_its_callers() -> Result<()> {
    let lua = Lua::new();
    let place = lua.create_function(|lua, ()| {
        let caller = lua.inspect_stack(1, |debug| (debug.names().name.map(String::from), debug.current_line()));
        Ok((lua.traceback(Some("here"), 1)?, caller.unwrap()))
    })?;
    let source = "local place = ...\nlocal function outer()\nlocal a, b, c = place()\nreturn a, b, c end\nreturn select(1, outer())";
    let (traceback, name, line): (String, String, usize) = lua.load(source).set_name("=s").call(place)?;
    assert!(traceback.starts_with("here\nstack traceback:\n\ts:3: in local 'outer'"), "{traceback}");
    assert_eq!((name.as_str(), line, lua.inspect_stack(0, |_| ())), ("outer", 3, None));
    Ok(())
}

#[test]
fn warnings_reach_the_host() -> Result<()> {
    let lua = Lua::new();
    lua.set_app_data(Vec::<String>::new());
    lua.set_warning_function(|lua, piece, _| {
        note(lua, piece.to_string());
        lua.load("pcall(error, {})").exec().and_then(|()| lua.gc_collect())
    });
    lua.load("warn('a', 'b'); setmetatable({}, {__gc = function() error(('c'):rep(50), 0) end}); collectgarbage()")
        .exec()?;
    assert_eq!(lua.app_data_ref::<Vec<String>>().unwrap().concat(), format!("aberror in __gc ({})", "c".repeat(50)));
    Ok(())
}

#[test]
fn errors_and_warnings_in_the_warning_function_are_ignored() -> Result<()> {
    let lua = Lua::new();
    lua.set_app_data(Vec::<String>::new());
    lua.set_warning_function(|lua, piece, _| {
        note(lua, piece.to_string());
        lua.warning("nested", false);
        Err(Error::runtime("unheard"))
    });
    assert_eq!(lua.load("warn('first'); warn('second'); return 1").eval::<i64>()?, 1);
    assert_eq!(*lua.app_data_ref::<Vec<String>>().unwrap(), ["first", "second"]);
    Ok(())
}

#[test]
fn the_collector_can_be_steered() -> Result<()> {
    let lua = Lua::new();
    assert!(matches!(
        lua.gc_set_mode(LuaGcMode::Incremental(LuaGcIncParams::default().pause(150))),
        LuaGcMode::Generational(_)
    ));
    let before = lua.gc_set_mode(LuaGcMode::Generational(LuaGcGenParams::default()));
    assert!(matches!(before, LuaGcMode::Incremental(LuaGcIncParams { pause: Some(150), .. })));
    lua.gc_stop();
    lua.load("for _ = 1, 100000 do x = {} end").exec()?;
    assert!(!lua.gc_is_running() && lua.used_memory() > 2 << 20);
    lua.gc_collect()?;
    assert!(lua.used_memory() < 1 << 20);
    Ok(())
}
