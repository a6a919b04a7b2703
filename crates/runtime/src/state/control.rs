//! The parts of a state that say where control is and where it goes next.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8};

use perilune_platform::internal_abi;

use super::State;
use crate::context::Continuation;
use crate::error::Error;
use crate::frame::{Base, Pc};
use crate::string::Str;
use crate::value::{Slot, Value};
use crate::world::World;

/// Where execution goes on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Next {
    pub pc: Pc,
    pub base: Base,
}

/// Returns the next instruction, or null at a `HALT`, with the base in the state's `next`.
#[internal_abi]
pub type Handler = unsafe extern "C" fn(Pc, Base, &State) -> Pc;

/// Calls a handler with the other arguments.
#[internal_abi]
pub type Trampoline = unsafe extern "C" fn(Pc, Base, &State, Handler) -> Pc;

/// What a native function has asked for in place of returning.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Call { arguments: usize, then: Continuation },
    Yield { values: usize, then: Option<Continuation> },
    Park { then: Continuation },
}

impl Next {
    /// Out of the interpreter. It stands in until there is a real place to go.
    fn nowhere() -> Next {
        Next { pc: Pc::halt(), base: Base(std::ptr::null_mut()) }
    }
}

#[internal_abi]
unsafe extern "C" fn plain_trampoline(pc: Pc, base: Base, vm: &State, handler: Handler) -> Pc {
    // SAFETY: the caller's promise is the handler's.
    unsafe { handler(pc, base, vm) }
}

/// An entry of a state's table of handlers, which the profiler's clock replaces from another thread.
#[repr(transparent)]
pub(crate) struct HandlerCell(AtomicPtr<()>);

impl HandlerCell {
    fn new(handler: Handler) -> HandlerCell {
        HandlerCell(AtomicPtr::new(handler as *mut ()))
    }

    #[inline(always)]
    pub fn get(&self) -> Handler {
        // SAFETY: only handlers are stored.
        unsafe { std::mem::transmute::<*mut (), Handler>(self.0.load(Relaxed)) }
    }

    #[inline]
    pub fn set(&self, handler: Handler) {
        self.0.store(handler as *mut (), Relaxed);
    }
}

/// How control passes from one instruction to the next, and back from native code.
#[repr(C)]
pub(crate) struct Dispatch {
    /// The handler of each operation. A hook replaces those of the operations that it has to see.
    pub handlers: [HandlerCell; 256],
    /// Where to go on, when a native function has moved control elsewhere.
    pub next: Cell<Next>,
    /// Calls a handler so that machine code, which it may jump to, is free to use every register.
    pub trampoline: Cell<Trampoline>,
    pub request: Cell<Option<Request>>,
    /// Whether a native function's return has polled since the interpreter last went back to its loop for that reason.
    pub native_has_polled: Cell<bool>,
    /// How many values the thread that a host resumed has left for it.
    pub yielded: Cell<usize>,
    /// Zero while the interpreter's `switch` may dispatch in place of the handlers.
    #[cfg(switch_dispatch)]
    pub detour: Cell<u32>,
}

impl Dispatch {
    pub fn new(handlers: &[Handler; 256]) -> Dispatch {
        Dispatch {
            handlers: handlers.map(HandlerCell::new),
            next: Cell::new(Next::nowhere()),
            trampoline: Cell::new(plain_trampoline),
            request: Cell::new(None),
            native_has_polled: Cell::new(false),
            yielded: Cell::new(0),
            #[cfg(switch_dispatch)]
            detour: Cell::new(0),
        }
    }
}

/// Which operations a hook has to see. `interpreter::hooks` says what each mode costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HookMode {
    Plain,
    Counting,
    Calls,
    Steps,
}

/// The hook of the running thread.
pub(crate) struct Hooks {
    /// It is not zero while calls and returns have to take their slow paths.
    pub traps: AtomicU8,
    pub mask: Cell<u8>,
    pub mode: Cell<HookMode>,
    /// How many more instructions run before the count event.
    pub countdown: Cell<i64>,
    /// The countdown as it was before the hook that is running, whose own instructions do not count.
    pub countdown_before_hook: Cell<Option<i64>>,
    /// Some thread has been in the mode `Counting`, so compiled code has to count its instructions.
    pub is_counted: Cell<bool>,
    /// The first local, and the count, of the values that the hooked call or return passes.
    pub transfer: Cell<(u32, u32)>,
    pub wants_yield: Cell<bool>,
    /// It is not called meanwhile for the coroutines that it resumes.
    pub is_shared_hook_running: Cell<bool>,
}

impl Default for Hooks {
    fn default() -> Hooks {
        Hooks {
            traps: AtomicU8::new(0),
            mask: Cell::new(0),
            mode: Cell::new(HookMode::Plain),
            countdown: Cell::new(i64::MAX),
            countdown_before_hook: Cell::new(None),
            is_counted: Cell::new(false),
            transfer: Cell::new((0, 0)),
            wants_yield: Cell::new(false),
            is_shared_hook_running: Cell::new(false),
        }
    }
}

impl Hooks {
    #[inline(always)]
    pub fn traps(&self) -> u8 {
        self.traps.load(Relaxed)
    }

    pub fn set_traps(&self, traps: u8) {
        self.traps.store(traps, Relaxed);
    }
}

/// The error that is being raised.
pub(crate) struct Errors {
    pub thrown: Slot,
    /// A message handler has had its turn at `thrown`.
    pub handled: Cell<bool>,
    /// How many message handlers are running.
    pub handling: Cell<u32>,
    /// Why the interpreter has halted, if not because a call returned.
    pub halted_by: Cell<Option<Error>>,
    /// It is made beforehand, since there may be no memory for it when it is needed.
    pub memory_message: Str<'static>,
}

impl Errors {
    pub fn new(world: &World) -> Errors {
        Errors {
            thrown: Slot::new(Value::NIL),
            handled: Cell::new(false),
            handling: Cell::new(0),
            halted_by: Cell::new(None),
            memory_message: world.text("not enough memory").erase(),
        }
    }

    /// Lets go of the value of an error that has been caught, which would otherwise live until the next error.
    pub fn end(&self) -> Value<'static> {
        let value = self.thrown.get();
        self.thrown.set(Value::NIL);
        value
    }
}

/// What is suspended once the native frames in the way have been discarded.
#[derive(Clone, Copy)]
pub(crate) enum Suspension {
    /// The running thread, which yields this many values.
    Yield(usize),
    /// The running thread and those that resumed it.
    Park,
}

/// The calls under way that take up the native stack.
pub(crate) struct Nesting {
    /// The count of direct calls and nested resumes.
    pub depth: Cell<u32>,
    /// In a debug build, where the native stack was at the last call that was not yet deep.
    pub stack_mark: Cell<usize>,
    /// How many native frames a yield has yet to discard, and what is to be done after that.
    pub unwinding: Cell<u32>,
    pub suspension: Cell<Suspension>,
}

impl Default for Nesting {
    fn default() -> Nesting {
        Nesting {
            depth: Cell::new(0),
            stack_mark: Cell::new(0),
            unwinding: Cell::new(0),
            suspension: Cell::new(Suspension::Park),
        }
    }
}

/// The most fuel that is issued at a time, which bounds how long a lost signal goes unseen.
pub const LONG_PERIOD: i32 = 2000;

/// How much work running code may do before it has to look up.
pub(crate) struct WorkLimits {
    /// How much fuel is issued at a time.
    pub period: Cell<i32>,
    /// The counts of work done at which the budget runs out and the slice ends.
    pub budget_end: Cell<u64>,
    pub slice_end: Cell<u64>,
    /// A budget or a slice has been set, so compiled code has to count its work.
    pub metered: Cell<bool>,
}

impl Default for WorkLimits {
    fn default() -> WorkLimits {
        WorkLimits {
            period: Cell::new(LONG_PERIOD),
            budget_end: Cell::new(u64::MAX),
            slice_end: Cell::new(u64::MAX),
            metered: Cell::new(false),
        }
    }
}
