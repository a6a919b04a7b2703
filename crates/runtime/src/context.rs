//! What a native function is given, and what it gives back.
//!
//! The interpreter needs these types to call one. What the function can do with them is in `api`.

use crate::error::{Error, Result};
use crate::state::State;
use crate::world::World;

/// How a native function ends. [`Lua::give`], [`Lua::results`], [`Lua::call_then`] and their like make one.
///
/// It is narrow enough for a `Result` of it to be returned in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Outcome(pub(crate) u32);

impl Outcome {
    /// The state's `next` says where to go on. Only the runtime's own functions end like this.
    pub(crate) const TRANSFERRED: Outcome = Outcome(u32::MAX);
    /// The state's `request` says what to do.
    pub(crate) const REQUESTED: Outcome = Outcome(u32::MAX - 1);
}

/// Access to a state, and to the top frame of its running thread.
pub struct Lua<'s> {
    pub(crate) vm: &'s State,
}

impl std::ops::Deref for Lua<'_> {
    type Target = World;

    #[inline(always)]
    fn deref(&self) -> &World {
        &self.vm.world
    }
}

impl<'s> Lua<'s> {
    #[inline(always)]
    pub(crate) fn new(vm: &'s State) -> Self {
        Lua { vm }
    }

    #[inline(always)]
    pub(crate) fn state(&self) -> &'s State {
        self.vm
    }
}

/// The rest of a native function. It gets the same frame, with the results or the error on top.
pub type Continuation = fn(&mut Lua<'_>, Continued) -> Result<Outcome>;

#[derive(Clone, Copy, Debug)]
pub struct Continued {
    /// How many values the call returned, or the resume passed.
    pub results: usize,
    /// A protected call failed, and its one result is the error's value.
    pub error: Option<Error>,
}
