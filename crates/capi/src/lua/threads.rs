//! Coroutines.

use std::ffi::c_int;

use perilune_runtime::{Continued, Lua, Outcome, Result, Resumed, Status};

use super::calls::Continuation;
use super::hooks;
use crate::boundary::{self, Exit, stacks};
use crate::state::{State, status};
use crate::{function, text};

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_newthread(state: State) -> State {
    state.attempt(|lua| {
        let thread = lua.new_thread(None);
        lua.push(thread);
        let new = State::of(thread);
        lua.collect_if_due().map(|()| new)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_status(state: State) -> c_int {
    match state.thread().status() {
        Status::Yielded => status::YIELD,
        Status::Failed(error) => status::of(error),
        Status::Idle | Status::Active | Status::Parked => status::OK,
    }
}

unsafe fn is_in_hook(state: State) -> bool {
    state.claim() && hooks::is_running(&state.lua())
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_isyieldable(state: State) -> c_int {
    let lua = state.lua();
    if is_in_hook(state) { lua.is_yieldable_after_hook() } else { lua.is_yieldable(state.thread()) }.into()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_resume(state: State, from: State, arguments: c_int, results: *mut c_int) -> c_int {
    let (mut lua, thread) = (state.lua(), state.thread());
    let resumed = stacks::detour(&mut lua, from.thread_if_any(), |lua| lua.resume_any(thread, arguments as usize));
    let (code, count) = match resumed {
        Ok(Resumed::Yielded(count)) => (status::YIELD, count),
        Ok(Resumed::Parked) => (status::YIELD, 0),
        Ok(Resumed::Returned(_)) => (status::OK, lua.count_on(thread)),
        Err(error) => (state.caught(error), lua.count_on(thread)),
    };
    text::report(results, count as c_int);
    code
}

fn go_on(lua: &mut Lua<'_>, continued: Continued) -> Result<Outcome> {
    match lua.yield_context() {
        (0, _) => function::finish(lua, continued.results),
        // SAFETY: the address is the one that C code passed.
        (continuation, context) => unsafe { function::run(lua, continuation, status::YIELD, context) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_yieldk(
    state: State,
    count: c_int,
    context: isize,
    continuation: Option<Continuation>,
) -> c_int {
    let lua = state.lua();
    if is_in_hook(state) {
        lua.yield_after_hook();
        return 0;
    }
    if state.claim() && boundary::is_inside(&lua, state.thread()) {
        lua.set_yield_context(continuation.map_or(0, |continuation| continuation as usize), context as usize);
        boundary::leave(&lua, state.thread(), Exit::Return(lua.yield_values(count as usize, Some(go_on))));
    }
    state.raise(lua.throw(lua.text("attempt to yield from outside a coroutine")))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_closethread(state: State, from: State) -> c_int {
    let closed = stacks::detour(&mut state.lua(), from.thread_if_any(), |lua| lua.close_any(state.thread()));
    let Err(error) = closed else { return status::OK };
    state.with(|lua| lua.push(lua.error_value(error)));
    state.caught(error)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_resetthread(state: State) -> c_int {
    lua_closethread(state, State::NULL)
}
