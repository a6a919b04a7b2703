//! Futures in both directions, on any executor.
//!
//! An async function polls its future at once. If that is pending, it *parks*: the runtime suspends every coroutine
//! out to the one that the host resumed, unseen by the script, and the host's future is pending in turn. So a script
//! can await inside `pcall`, a metamethod, `require` or its own coroutines.

mod awaiting;
mod driving;

use std::cell::{Cell, RefCell};
use std::task::Waker;

pub(crate) use awaiting::{body, start};
pub use driving::{AsyncCallFuture, AsyncThread};

use crate::{MultiValue, Thread};

/// What the futures on the two sides tell each other.
#[derive(Default)]
pub(crate) struct Tasks {
    /// The waker of the host's future that is being polled.
    waker: RefCell<Option<Waker>>,
    /// If that is a call, its coroutine and the thread that made it.
    call: RefCell<Option<(Thread, Thread)>>,
    /// The last park was for a future, which has the waker, rather than for the end of a slice.
    awaiting: Cell<bool>,
    /// The values of [`Lua::yield_with`](crate::Lua::yield_with), on their way out and on their way back.
    to_yield: Cell<Option<MultiValue>>,
    resumed_with: Cell<Option<MultiValue>>,
}

impl Tasks {
    /// The thread on whose behalf `running` runs.
    pub fn owner_of(&self, running: Thread) -> Thread {
        match &*self.call.borrow() {
            Some((own, caller)) if *own == running => caller.clone(),
            _ => running,
        }
    }

    pub fn clear(&self) {
        drop((self.waker.take(), self.to_yield.take(), self.resumed_with.take()));
    }
}
