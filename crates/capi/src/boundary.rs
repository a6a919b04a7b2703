//! Going into C, and leaving it early for an error or a yield.
//!
//! As in the reference, leaving is a jump that runs no destructor, so it works for code without unwind tables, C++
//! cannot catch it, and it does not depend on Rust's panic strategy. The state's foreign word points to the innermost
//! [`Landing`], or is null while only the host's own code is running.
//!
//! Invariant: all C code that may use the state is called through [`enter`], so a jump passes only over C frames
//! and one exported function. That function has finished its work, and owns nothing, when it calls [`leave`].

use std::ffi::c_void;
use std::mem::MaybeUninit;

use perilune_runtime::{Lua, Outcome, Result};

use crate::machine::{self, Registers};

/// What the native function is to return, now that its C frames are gone.
pub type Exit = Result<Outcome>;

struct Landing {
    registers: Registers,
    /// Whether C was left early, and then how. As an `Option` they would be copied on every return.
    left: bool,
    exit: MaybeUninit<Exit>,
}

/// Calls a C function whose arguments and result are integers or pointers.
#[inline(always)]
pub unsafe fn enter(lua: &Lua<'_>, function: usize, arguments: [usize; 4]) -> std::result::Result<usize, Exit> {
    let (word, mut landing) =
        (lua.foreign_word(), Landing { registers: Registers::uninit(), left: false, exit: MaybeUninit::uninit() });
    let landing = &raw mut landing;
    let outer = word.replace(landing.cast::<c_void>());
    let result = machine::call(&raw mut (*landing).registers, function, arguments);
    word.set(outer);
    if (*landing).left {
        std::hint::cold_path();
        return Err((*landing).exit.assume_init());
    }
    Ok(result)
}

/// Like [`enter`], for a callback that is not a Lua function, and so cannot yield.
pub unsafe fn call_back(lua: &Lua<'_>, function: usize, arguments: [usize; 4]) -> Result<usize> {
    enter(lua, function, arguments)
        .map_err(|exit| exit.err().unwrap_or_else(|| lua.throw(lua.text("attempt to yield across a C-call boundary"))))
}

/// Whether the running C code was called by Lua, so that it can be left.
#[inline]
pub fn is_inside(lua: &Lua<'_>) -> bool {
    !lua.foreign_word().get().is_null()
}

/// Makes the innermost [`enter`] return, which there must be.
pub unsafe fn leave(lua: &Lua<'_>, exit: Exit) -> ! {
    let landing = lua.foreign_word().get().cast::<Landing>();
    ((*landing).left, (*landing).exit) = (true, MaybeUninit::new(exit));
    machine::come_back(&raw const (*landing).registers)
}
