//! The safe interface for native code.
//!
//! A native function gets a [`Lua`], and through it a frame on the stack that starts out holding its arguments.
//! Whatever takes `&self`, allocation included, never collects. Whatever takes `&mut self` is a safepoint. Values
//! borrow the `Lua`, so the borrow checker proves that none is held across a safepoint: what has to outlive one
//! stays in the frame and is read again afterwards. The debug library can change a frame meanwhile, so check
//! the type of what you read again.
//!
//! ```
//! # use perilune_runtime::{Lua, Outcome, Result};
//! fn greet(lua: &mut Lua<'_>) -> Result<Outcome> {
//!     let name = lua.check_string(1)?;
//!     lua.give(lua.string(&[b"hello, ", name.as_bytes()].concat())?)
//! }
//! ```
//!
//! Holding a value across a call does not compile:
//!
//! ```compile_fail,E0502
//! # use perilune_runtime::{Lua, Outcome, Result};
//! fn broken(lua: &mut Lua<'_>) -> Result<Outcome> {
//!     let name = lua.text("unrooted");
//!     lua.call(0)?;
//!     lua.give(name)
//! }
//! ```
//!
//! Using more values than the frame has, in `pop` or `call` for instance, is a bug and panics.

mod alarm;
mod arguments;
pub mod builtins;
mod calls;
mod cdata;
mod chunks;
mod debug;
mod environments;
mod foreign;
mod memory;
mod native_stack;
mod operations;
mod profiling;
mod references;
mod roots;
mod runtime;
mod threads;
mod traceback;

use std::any::Any;
use std::rc::Rc;

pub use alarm::Alarm;
pub use cdata::LiteralSupport;
pub use native_stack::{Depth, PendingUnwind};
pub use profiling::Ticker;
pub use references::Link;
pub use roots::Root;
pub use runtime::{GLOBALS_KEY, Interrupter, Options, Runtime, Stop};
pub use threads::Resumed;

pub use crate::context::{Continuation, Continued, Lua, Outcome};
use crate::error::Error;
pub(crate) use crate::error::Result;
use crate::frame::Base;
use crate::function::Native;
pub use crate::interpreter::frames::Frame;
pub use crate::interpreter::hooks::hook;
use crate::interpreter::unwind;
use crate::state::WarningHandler;
use crate::table::Table;
use crate::value::{Slot, Value};

impl<'s> Lua<'s> {
    /// The frame's slots, until something is pushed.
    #[inline(always)]
    fn slots(&self) -> &[Slot] {
        // SAFETY: the top frame is a native one.
        unsafe { std::slice::from_raw_parts(self.vm.stack.base.get().0, self.count()) }
    }

    /// How many values the frame has.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.vm.stack.top.get().slots_above(self.vm.stack.base.get())
    }

    /// The frame's value at an index from 1, if it has that many.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Value<'_>> {
        self.slots().get(index.wrapping_sub(1)).map(Slot::get)
    }

    /// Like [`Lua::get`], with nil for none.
    #[inline(always)]
    pub fn arg(&self, index: usize) -> Value<'_> {
        self.get(index).unwrap_or(Value::NIL)
    }

    /// Replaces the frame's value at an index from 1.
    #[inline(always)]
    pub fn set<'v>(&self, index: usize, value: impl Into<Value<'v>>) {
        let value = value.into();
        self.slots()[index.wrapping_sub(1)].set(value);
    }

    /// The stack grows as needed. Before pushing as many values as a script chooses, use [`Lua::reserve_stack`].
    #[inline(always)]
    pub fn push<'v>(&self, value: impl Into<Value<'v>>) {
        self.vm.push(value.into());
    }

    /// Pushes the values in order.
    #[inline(always)]
    pub fn push_all<const COUNT: usize>(&self, values: [Value<'_>; COUNT]) {
        for value in values {
            self.push(value);
        }
    }

    #[inline(always)]
    pub fn pop(&self) -> Value<'_> {
        let value = self.peek();
        self.vm.stack.top.set(self.vm.stack.top.get().minus(1));
        value
    }

    /// The top value.
    #[inline(always)]
    pub fn peek(&self) -> Value<'_> {
        self.slots().last().expect("the frame has a value").get()
    }

    /// Drops the top `count` values.
    #[inline(always)]
    pub fn discard(&self, count: usize) {
        assert!(count <= self.count());
        self.vm.stack.top.set(self.vm.stack.top.get().minus(count));
    }

    /// Drops the values after the first `count`, if there are any.
    #[inline(always)]
    pub fn truncate(&self, count: usize) {
        self.discard(self.count().saturating_sub(count));
    }

    /// Drops values, or adds nils, until the frame has `count`.
    #[inline]
    pub fn resize(&self, count: usize) {
        assert!(count <= i32::MAX as usize, "the frame's size would wrap around");
        self.vm.make_room(count.saturating_sub(self.count()));
        let top = self.vm.stack.base.get().plus(count);
        // SAFETY: there is room.
        unsafe { self.vm.stack.top.replace(top).fill_nil(top) };
    }

    /// Puts a value at an index from 1, moving those above it up.
    #[inline]
    pub fn insert<'v>(&self, index: usize, value: impl Into<Value<'v>>) {
        let value = value.into();
        assert!(index.wrapping_sub(1) <= self.count());
        self.vm.push(value);
        let slot = self.vm.stack.base.get().plus(index - 1);
        // SAFETY: the slots are the frame's.
        unsafe {
            slot.open_gap(self.vm.stack.top.get().minus(1));
            slot.set(value);
        }
    }

    /// Takes out the value at an index from 1, moving those above it down.
    #[inline]
    pub fn remove(&self, index: usize) -> Value<'_> {
        let value = self.slots()[index.wrapping_sub(1)].get();
        let slot = self.vm.stack.base.get().plus(index - 1);
        // SAFETY: the slots are the frame's.
        unsafe { slot.copy_from(slot.plus(1), self.count() - index) };
        self.discard(1);
        value
    }

    /// Makes room for `count` more values, unless that passes the stack's limit or the memory's.
    #[inline]
    #[must_use]
    pub fn reserve_stack(&self, count: usize) -> bool {
        let thread = self.vm.stack.thread.get();
        let needed = thread.index_of(self.vm.stack.top.get().0).saturating_add(count);
        needed <= thread.index_of(self.vm.stack.limit.get().0) || self.vm.grow_stack(thread, needed) == Ok(true)
    }

    /// A table of the top `count` values, nils and all, as a constructor makes it, with room for `others` fields.
    pub fn list_of(&self, count: usize, others: usize) -> Result<Table<'_>> {
        let table = Table::with_capacity(self, count, others)?;
        table.set_items(self, 0, &self.slots()[self.count() - count..])?;
        Ok(table)
    }

    /// Ends the function with one result.
    #[inline(always)]
    pub fn give<'v>(&self, value: impl Into<Value<'v>>) -> Result<Outcome> {
        self.push(value);
        Ok(Outcome(1))
    }

    /// Ends the function with the top `count` values as its results.
    #[inline(always)]
    pub fn results(&self, count: usize) -> Result<Outcome> {
        Ok(Outcome(count.min(i32::MAX as usize) as u32))
    }

    /// The native function that is running, unless this is a host's own frame.
    #[inline(always)]
    pub fn callee(&self) -> Option<Native<'_>> {
        // SAFETY: every frame has a function's slot under it.
        unsafe { self.vm.stack.base.get().minus(1).get() }.as_native()
    }

    /// The running function's upvalue at an index from 0, or nil.
    #[inline(always)]
    pub fn upvalue(&self, index: usize) -> Value<'_> {
        self.callee().and_then(|native| native.upvalue(index)).unwrap_or(Value::NIL)
    }

    /// Sets the running function's upvalue at an index from 0, if it has that one.
    #[inline]
    pub fn set_upvalue<'v>(&self, index: usize, value: impl Into<Value<'v>>) {
        if let Some(native) = self.callee() {
            native.set_upvalue(self, index, value.into());
        }
    }

    #[inline(always)]
    pub fn registry(&self) -> Table<'_> {
        self.vm.registry
    }

    /// Throws any value. The error is to be returned before anything else is called.
    pub fn throw<'v>(&self, value: impl Into<Value<'v>>) -> Error {
        self.vm.throw(value.into())
    }

    /// Throws a value that no script can catch, and that no message handler or `__close` sees.
    pub fn abort<'v>(&self, value: impl Into<Value<'v>>) -> Error {
        self.vm.throw(value.into());
        Error::Fatal
    }

    /// The value of the error that has just been returned.
    pub fn error_value(&self, error: Error) -> Value<'_> {
        unwind::settle(self.vm, error);
        self.vm.errors.thrown.get()
    }

    /// Like [`Lua::error_value`], for an error that goes no further. The state no longer keeps the value alive.
    pub fn end_error(&self, error: Error) -> Value<'_> {
        unwind::settle(self.vm, error);
        self.vm.errors.end()
    }

    /// Sends a warning, or a piece of one if `more` follows. A host's handler may collect, so the piece cannot be a
    /// borrowed string:
    ///
    /// ```compile_fail,E0502
    /// fn broken(lua: &mut perilune_runtime::Lua<'_>) {
    ///     lua.warn(lua.text("unrooted").as_bytes(), false);
    /// }
    /// ```
    pub fn warn(&mut self, piece: &[u8], more: bool) -> Result<()> {
        let handler = self.vm.host.warnings.borrow().clone();
        match handler {
            Some(handler) => handler(piece, more),
            None => Ok(()),
        }
    }

    /// Dropping the handler that is replaced runs a host's code, which may collect.
    pub fn set_warning_handler(&mut self, handler: Option<WarningHandler>) {
        self.vm.host.warnings.replace(handler);
    }

    /// The state's one Rust value of this type. Libraries keep their own state and their hooks this way.
    pub fn extension<T: Any>(&self) -> Option<Rc<T>> {
        self.vm.extension()
    }

    /// A value that this replaces is kept until the state closes, since its `Drop` could collect.
    pub fn set_extension<T: Any>(&self, extension: Rc<T>) {
        let mut extensions = self.vm.host.extensions.borrow_mut();
        let position = extensions.iter().position(|known| known.is::<T>()).unwrap_or(extensions.len());
        extensions.insert(position, extension);
    }

    /// Stops the JIT from finding more code hot, or lets it go on. What it has compiled stays in use.
    pub fn pause_compiling(&self, is_paused: bool) {
        self.vm.machine.is_paused.set(is_paused);
    }

    pub fn is_compiling_paused(&self) -> bool {
        self.vm.is_compiling_paused()
    }

    fn slot_at(&self, index: usize) -> Base {
        assert!(index.wrapping_sub(1) < self.count());
        self.vm.stack.base.get().plus(index - 1)
    }
}
