//! Going into C, and leaving it early for an error or a yield.
//!
//! As in the reference, leaving is a jump that runs no destructor, so it works for code without unwind tables, C++
//! cannot catch it, and it does not depend on Rust's panic strategy. A process may choose an [`Unwinder`] instead,
//! and LuaJIT's states always have one. A thread's foreign word points to its innermost [`Landing`], or is null while no C code runs on it.
//!
//! Invariant: all C code that may use the state is called through [`enter`], so a jump passes only over C frames
//! and one exported function. That function has finished its work, and owns nothing, when it calls [`leave`].

mod exceptions;
mod landing;
pub mod stacks;
mod unwinder;

use std::ffi::c_int;
use std::mem::MaybeUninit;

#[cfg(not(target_env = "msvc"))]
pub use exceptions::catch_all;
pub use landing::Exit;
use landing::{CONTINUED, LEFT, Landing};
use perilune_runtime::{Lua, Result, Thread};
pub use unwinder::{Call, Ending, Exception, Unwinder, rethrow_exception, set_unwinder};

use crate::machine;

/// What a C function has returned, or else how it was left.
pub type Entered = std::result::Result<usize, Exit>;

/// Calls a C function whose arguments and result are integers or pointers.
#[inline(always)]
pub unsafe fn enter(lua: &Lua<'_>, function: usize, arguments: [usize; 4]) -> Entered {
    match unwinder::of(lua) {
        Some(unwinder) => unwinder::enter(lua, unwinder, Call { function, arguments }),
        None => enter_for_jump(lua, function, arguments.map(MaybeUninit::new)),
    }
}

/// [`enter`], with more code, and less time in a state of LuaJIT.
#[inline(always)]
pub unsafe fn enter_expecting_exceptions(lua: &Lua<'_>, function: usize, arguments: [usize; 4]) -> Entered {
    if exceptions::are_used_by(lua) {
        return unwinder::enter_by(lua, exceptions::call, Call { function, arguments });
    }
    enter(lua, function, arguments)
}

/// Whether a state leaves C frames by the jump. That is settled before it first meets C code.
pub fn leaves_by_jump(lua: &Lua<'_>) -> bool {
    unwinder::of(lua).is_none()
}

/// [`enter`], for a caller who knows that the state [leaves by the jump](leaves_by_jump).
#[inline(always)]
pub unsafe fn enter_for_jump(lua: &Lua<'_>, function: usize, arguments: [MaybeUninit<usize>; 4]) -> Entered {
    let thread = lua.thread();
    let mut landing = Landing::new();
    let landing = &raw mut landing;
    let outer = thread.foreign_word().replace(landing.cast());
    let result = machine::call(&raw mut (*landing).registers, function, arguments);
    if (*landing).events != 0 {
        std::hint::cold_path();
        if (*landing).events & LEFT != 0 {
            thread.foreign_word().set(outer);
            return Err((*landing).exit.assume_init());
        }
        if lua.thread() != thread {
            stacks::take_over(lua, thread);
        }
    }
    thread.foreign_word().set(outer);
    Ok(result)
}

/// Like [`enter`], for a callback that is not a Lua function, and so cannot yield.
pub unsafe fn call_back(lua: &Lua<'_>, function: usize, arguments: [usize; 4]) -> Result<usize> {
    enter(lua, function, arguments).map_err(|exit| match exit {
        Exit::Return(Err(error)) => error,
        _ => lua.throw(lua.text("attempt to yield across a C-call boundary")),
    })
}

/// Whether the calling C code was called by Lua, so that it can be left.
#[inline]
pub unsafe fn is_inside(lua: &Lua<'_>, thread: Thread<'_>) -> bool {
    stacks::calling_thread(lua, thread).is_some()
}

/// Makes the [`enter`] of the calling C code return, and itself returns if there is none. That code named `thread`.
#[inline]
pub unsafe fn leave(lua: &Lua<'_>, thread: Thread<'_>, exit: Exit) {
    // A yield passes through the frames of the threads that it suspends, and the innermost stays the running one.
    let calling = if exit.is_unwinding() { Some(thread) } else { stacks::calling_thread(lua, thread) };
    let Some(calling) = calling else { return };
    let landing = Landing::of(calling);
    if let Some(unwinder) = unwinder::of(lua) {
        unwinder::leave(lua, unwinder, landing, exit);
    }
    (*landing).events |= LEFT;
    (*landing).exit = MaybeUninit::new(exit);
    machine::come_back(&raw const (*landing).registers)
}

/// Has the running thread's C function end in `exit` when it returns, unless it is left early.
pub unsafe fn leave_on_return(lua: &Lua<'_>, exit: Exit) {
    let landing = Landing::of(lua.thread());
    (*landing).events |= LEFT;
    (*landing).exit = MaybeUninit::new(exit);
}

/// Notes the status and the context of the continuation that has just been entered on a thread.
pub unsafe fn note_continuation(thread: Thread<'_>, status: c_int, context: usize) {
    let landing = Landing::of(thread);
    (*landing).events |= CONTINUED;
    (*landing).continued = MaybeUninit::new((status, context));
}

/// What [`note_continuation`] was given for a thread's innermost C code.
pub unsafe fn noted_continuation(thread: Thread<'_>) -> Option<(c_int, usize)> {
    let landing = Landing::of(thread);
    (!landing.is_null() && (*landing).events & CONTINUED != 0).then(|| (*landing).continued.assume_init())
}
