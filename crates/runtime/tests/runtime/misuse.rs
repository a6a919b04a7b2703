//! Safe functions that are used wrongly. What a type rules out has a `compile_fail` example beside it instead.

use std::rc::Rc;

use perilune_bytecode::Version;
use perilune_runtime::{Native, Value, Verified, builtins};

use crate::{load, runtime};

#[test]
#[should_panic = "would wrap around"]
fn a_frame_cannot_be_resized_to_end_below_its_base() {
    runtime(false).lua().resize(usize::MAX);
}

#[test]
fn replacing_an_extension_runs_no_code() {
    let mut runtime = runtime(false);
    let first = Rc::new(1);
    let lua = runtime.lua();
    lua.set_extension(first.clone());
    lua.set_extension(Rc::new(2));
    assert_eq!(lua.extension::<i32>().as_deref(), Some(&2));
    assert_eq!(Rc::strong_count(&first), 2);
    drop(runtime);
    assert_eq!(Rc::strong_count(&first), 1);
}

#[test]
fn a_thread_that_throws_itself_leaves_no_variable_open() {
    let mut runtime = runtime(false);
    let mut lua = runtime.lua();
    load(
        &lua,
        "local wrap, quit = ...; wrap(function() local kept = {}; peek = function() return kept end; quit() end)()",
    );
    lua.push(Native::new(&lua, |lua| lua.give(builtins::wrap(lua, lua.new_thread(lua.get(1))))));
    lua.push(Native::new(&lua, |lua| Err(lua.abort(lua.thread()))));
    assert_eq!(lua.protected_call(2, None), Ok(0));
    let peek = lua.globals().get_named(&lua, "peek").as_closure().unwrap();
    assert!(!peek.upvalue(0).unwrap().is_open());
}

#[test]
#[should_panic = "another version of Lua"]
fn code_runs_only_in_the_version_that_it_was_verified_for() {
    let code = Verified::compile(b"for i = 1, 2 do end", b"=test", Version::Lua55, &mut |_| true).unwrap();
    runtime(false).lua().instantiate(&code, Value::NIL).ok();
}
