//! Calls from C, with their continuations, and errors.
//!
//! A call that may yield keeps what its continuation needs in three slots under the function, so that it lasts
//! exactly as long as the call. They are gone by the time that C code sees the frame again.

use std::ffi::c_int;

use perilune_runtime::{Continued, Error, Outcome, Result, Value};

use crate::boundary::{self, Exit};
use crate::state::{Lua, State, status};
use crate::{index, running};

pub type Continuation = unsafe extern "C-unwind" fn(State, c_int, isize) -> c_int;

/// Turns the `count` results on top into the `wanted` number, or leaves them all if that is negative.
#[inline(always)]
fn adjust(lua: &perilune_runtime::Lua<'_>, count: usize, wanted: c_int) {
    if wanted >= 0 && wanted as usize != count {
        lua.resize(lua.count() - count + wanted as usize);
    }
}

/// What a call that may yield keeps under its function.
struct Pending {
    continuation: usize,
    context: usize,
    wanted: c_int,
}

impl Pending {
    fn insert(self, lua: &Lua, arguments: usize) {
        let place = lua.count() - arguments;
        for word in [self.wanted as usize, self.context, self.continuation] {
            lua.insert(place, Value::light_userdata(word as *mut _));
        }
    }

    fn remove(lua: &perilune_runtime::Lua<'_>, results: usize) -> Pending {
        let place = lua.count() - results - 2;
        let continuation = lua.remove(place).bits() as usize;
        let context = lua.remove(place).bits() as usize;
        let wanted = lua.remove(place).bits() as usize;
        Pending { continuation, context, wanted: wanted as c_int }
    }
}

fn go_on(lua: &mut perilune_runtime::Lua<'_>, Continued { results, error }: Continued) -> Result<Outcome> {
    let Pending { continuation, context, wanted } = Pending::remove(lua, results);
    if let Some(error) = error {
        lua.end_error(error);
    } else {
        adjust(lua, results, wanted);
    }
    let status = error.map_or(status::YIELD, |error| status::of(error, lua.version()));
    // SAFETY: the address is the one that C code passed.
    unsafe { running::run(lua, continuation, status, context) }
}

/// Makes a call, protected if there is a `handler`, which is an index or zero. A protected one leaves its error on top.
#[inline(always)]
unsafe fn call(
    lua: &mut Lua,
    arguments: usize,
    wanted: c_int,
    handler: Option<usize>,
    continuation: Option<Continuation>,
    context: isize,
) -> Result<()> {
    let result = match (continuation, handler) {
        (Some(continuation), _) if lua.is_yieldable(lua.thread()) => {
            let pending = Pending { continuation: continuation as usize, context: context as usize, wanted };
            call_yieldable(lua, arguments, handler, pending)
        }
        (_, Some(handler)) => lua.protected_call(arguments, Some(handler)),
        (_, None) => lua.call(arguments),
    };
    result.map(|count| adjust(lua, count, wanted))
}

unsafe fn call_yieldable(lua: &mut Lua, arguments: usize, handler: Option<usize>, pending: Pending) -> Result<usize> {
    pending.insert(lua, arguments);
    let result = lua.call_yieldable(arguments, handler, go_on);
    if result != Err(Error::Unwinding) {
        Pending::remove(lua, result.unwrap_or(handler.is_some().into()));
    }
    result
}

#[inline]
pub unsafe extern "C-unwind" fn call_with_continuation(
    state: State,
    arguments: c_int,
    wanted: c_int,
    context: isize,
    continuation: Option<Continuation>,
) {
    state.attempt(move |lua| call(lua, arguments as usize, wanted, None, continuation, context));
}

#[inline]
pub unsafe extern "C-unwind" fn protected_call_with_continuation(
    state: State,
    arguments: c_int,
    wanted: c_int,
    handler: c_int,
    context: isize,
    continuation: Option<Continuation>,
) -> c_int {
    let result = state.with(move |lua| {
        let handler = if handler == 0 { 0 } else { index::absolute(lua, handler) };
        call(lua, arguments as usize, wanted, Some(handler), continuation, context)
    });
    match result {
        Ok(()) => status::OK,
        Err(error) => report_failure(state, error, continuation, context),
    }
}

/// Where the call could have yielded, the status goes to the continuation, and the C function does not go on.
#[cold]
unsafe fn report_failure(state: State, error: Error, continuation: Option<Continuation>, context: isize) -> c_int {
    let status = state.caught(error);
    let lua = state.lua();
    if let Some(continuation) = continuation
        && lua.thread() == state.thread()
        && lua.is_yieldable(state.thread())
    {
        let exit = Exit::Continue { continuation: continuation as usize, status, context: context as usize };
        boundary::leave(&lua, state.thread(), exit);
    }
    status
}

pub unsafe extern "C-unwind" fn raise(state: State) -> c_int {
    state.attempt(|lua| {
        // A memory error that C code has caught and raises again keeps its status.
        let value = lua.pop();
        Err(if value.raw_equals(lua.error_value(Error::Memory)) { Error::Memory } else { lua.throw(value) })
    })
}
