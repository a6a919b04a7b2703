//! What a `lua_State *` means, and how a function that is given one does its work and fails.
//!
//! The work is a closure, which is used once for the running thread and once, out of line, for any other. The optimiser
//! would then inline neither use, so the most frequent functions insist on it.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use perilune_runtime::{Error, Result, Thread, Value};

use crate::boundary::{self, Exit, stacks};
use crate::kept::kept;

/// C code is responsible for keeping a state and its values alive, so this type has no lifetime to check.
pub type Lua = perilune_runtime::Lua<'static>;

pub type CFunction = unsafe extern "C-unwind" fn(State) -> c_int;

/// The codes that calls, loads and resumes end with.
pub mod status {
    use std::ffi::c_int;

    use perilune_bytecode::Version;
    use perilune_runtime::Error;

    pub const OK: c_int = 0;
    pub const YIELD: c_int = 1;
    pub const RUN: c_int = 2;
    pub const SYNTAX: c_int = 3;
    pub const MEMORY: c_int = 4;

    pub fn of_file(version: Version) -> c_int {
        version.handler_error_status() + 1
    }

    pub fn of(error: Error, version: Version) -> c_int {
        match error {
            Error::Memory => MEMORY,
            Error::Handler => version.handler_error_status(),
            _ => RUN,
        }
    }
}

/// What `lua_atpanic` has set.
#[derive(Default)]
pub struct PanicFunction(pub Cell<Option<CFunction>>);

/// A `lua_State *`, which points into a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct State(*mut c_void);

impl State {
    pub const NULL: State = State(std::ptr::null_mut());

    #[inline(always)]
    pub fn of(thread: Thread<'_>) -> State {
        State((thread.address() + Thread::C_OFFSET) as *mut c_void)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub unsafe fn thread(self) -> Thread<'static> {
        Thread::from_address(self.address() - Thread::C_OFFSET)
    }

    /// For a parameter that may be null.
    #[inline]
    pub unsafe fn thread_if_any(self) -> Option<Thread<'static>> {
        (self != State::NULL).then(|| self.thread())
    }

    /// The state as a whole. Its frame is the running thread's, which may be another.
    #[inline(always)]
    pub unsafe fn lua(self) -> Lua {
        Lua::from_pointer(Lua::pointer_of(self.thread()))
    }

    /// Works on this thread's top frame.
    #[inline(always)]
    pub(crate) unsafe fn with<T>(self, work: impl FnOnce(&mut Lua) -> T) -> T {
        let mut lua = self.lua();
        if lua.thread() == self.thread() { work(&mut lua) } else { self.switch_for(work) }
    }

    /// It cannot unwind, so an exported function can end in a jump to it.
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn switch_for<T>(self, work: impl FnOnce(&mut Lua) -> T) -> T {
        let mut lua = self.lua();
        if self.claim() {
            return work(&mut lua);
        }
        stacks::detour(&mut lua, Some(self.thread()), |lua| lua.on_thread(self.thread().address(), work))
    }

    /// Like [`State::with`], for work that runs no code and collects nothing, which makes another thread's frame cheap.
    #[inline(always)]
    pub(crate) unsafe fn on_frame<T>(self, work: impl FnOnce(&Lua) -> T) -> T {
        let lua = self.lua();
        if lua.thread() == self.thread() { work(&lua) } else { self.on_other_frame(work) }
    }

    #[cold]
    #[inline(never)]
    unsafe extern "C" fn on_other_frame<T>(self, work: impl FnOnce(&Lua) -> T) -> T {
        self.lua().on_frame_of(self.thread(), work)
    }

    /// Whether this is the running thread, which it becomes if another native stack has used the state meanwhile.
    #[inline]
    pub(crate) unsafe fn claim(self) -> bool {
        stacks::claim(&self.lua(), self.thread())
    }

    /// Like [`State::with`], raising the error if there is one. Callers own nothing that needs dropping.
    #[inline(always)]
    pub(crate) unsafe fn attempt<T>(self, work: impl FnOnce(&mut Lua) -> Result<T>) -> T {
        match self.with(work) {
            Ok(result) => result,
            Err(error) => self.raise(error),
        }
    }

    /// Answers from `quick` if that has an answer, and otherwise from `general`.
    /// Keeping the two apart spares the common case a stack frame. `quick` changes nothing unless it answers.
    #[inline(always)]
    pub(crate) unsafe fn quickly<T>(
        self,
        quick: impl FnOnce(&Lua) -> Option<T>,
        general: impl FnOnce(&mut Lua) -> Result<T>,
    ) -> T {
        let lua = self.lua();
        if lua.thread() != self.thread() {
            return self.quickly_on_other_frame(quick, general);
        }
        quick(&lua).unwrap_or_else(move || self.attempt_apart(general))
    }

    #[cold]
    #[inline(never)]
    unsafe extern "C-unwind" fn quickly_on_other_frame<T>(
        self,
        quick: impl FnOnce(&Lua) -> Option<T>,
        general: impl FnOnce(&mut Lua) -> Result<T>,
    ) -> T {
        self.lua().on_frame_of(self.thread(), quick).unwrap_or_else(move || self.attempt_apart(general))
    }

    #[cold]
    #[inline(never)]
    unsafe extern "C-unwind" fn attempt_apart<T>(self, work: impl FnOnce(&mut Lua) -> Result<T>) -> T {
        self.attempt(work)
    }

    /// Pushes the value that `find` gives, and returns its type.
    #[inline(always)]
    pub(crate) unsafe fn push(self, find: impl Fn(&Lua) -> Value<'_> + Copy) -> c_int {
        let kind = |value: Value<'_>| value.lua_type() as c_int;
        self.quickly(
            #[inline(always)]
            move |lua| lua.has_stack_for(1).then(|| find(lua)).inspect(|&value| lua.push(value)).map(kind),
            move |lua| {
                lua.push(find(lua));
                Ok(kind(lua.peek()))
            },
        )
    }

    /// Leaves the running C function with an error. If it is the host's own, calls the panic function and aborts.
    #[cold]
    #[inline(never)]
    pub(crate) unsafe fn raise(self, error: Error) -> ! {
        let lua = self.lua();
        boundary::rethrow_exception(&lua, error);
        boundary::leave(&lua, self.thread(), Exit::Return(Err(error)));
        self.with(|lua| lua.push(lua.error_value(error)));
        // The panic function may jump away or throw, so nothing is borrowed while it runs.
        let panic = kept::<PanicFunction>(&lua).0.get();
        if let Some(panic) = panic {
            panic(self);
        }
        std::process::abort()
    }

    /// The status for an error that has been caught. One that no script may catch goes on, unless this is the host.
    #[cold]
    pub(crate) unsafe fn caught(self, error: Error) -> c_int {
        if error == Error::Unwinding || !error.is_catchable() && boundary::is_inside(&self.lua(), self.thread()) {
            self.raise(error);
        }
        self.lua().end_error(error);
        status::of(error, self.lua().version())
    }
}

/// Does `work`, and if it is refused memory, once more after a full collection. It changes nothing when it fails.
#[inline(always)]
pub fn retrying<T>(lua: &mut Lua, work: impl Fn(&Lua) -> Result<T>) -> Result<T> {
    #[cold]
    fn retry<T>(lua: &mut Lua, work: impl Fn(&Lua) -> Result<T>) -> Result<T> {
        lua.collect_for_retry();
        work(lua)
    }
    match work(lua) {
        Err(Error::Memory) => retry(lua, work),
        result => result,
    }
}
