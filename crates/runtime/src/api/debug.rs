//! Looking at frames and variables, and setting hooks.

use super::Lua;
use crate::heap::attention::reason;
use crate::interpreter::frames::{Frame, frames};
use crate::interpreter::hooks;
use crate::thread::Thread;
use crate::value::Value;

impl Lua<'_> {
    /// A thread's calls in progress, from level 0 outwards.
    pub fn frames<'a>(&'a self, thread: Thread<'a>) -> impl Iterator<Item = Frame<'a>> + Clone {
        frames(self.vm, thread)
    }

    /// The name and value of a function's upvalue at an index from 0. A native function's have empty names.
    pub fn function_upvalue<'a>(&'a self, function: Value<'a>, index: usize) -> Option<(&'a [u8], Value<'a>)> {
        let Some(closure) = function.as_closure() else {
            return Some((b"", function.as_native().filter(|native| !native.is_sealed())?.upvalue(index)?));
        };
        let name = closure.proto().prototype().upvalues.get(index)?.name.as_deref();
        Some((name.unwrap_or(b"(no name)"), closure.upvalue(index)?.get()))
    }

    /// Returns the name, if there is such an upvalue.
    pub fn set_function_upvalue<'a>(&'a self, function: Value<'a>, index: usize, value: Value<'_>) -> Option<&'a [u8]> {
        let (name, _) = self.function_upvalue(function, index)?;
        if let Some(upvalue) = function.as_closure().and_then(|closure| closure.upvalue(index)) {
            if upvalue.is_open() {
                self.rewire();
            }
            upvalue.set(self, value);
        } else {
            function.as_native()?.set_upvalue(self, index, value);
        }
        Some(name)
    }

    /// A variable that no closure shares yet.
    pub fn new_upvalue(&self, value: Value<'_>) -> crate::Upvalue<'_> {
        crate::Upvalue::closed(self, value)
    }

    /// What `debug.upvalueid` gives for a function's upvalue at an index from 0.
    pub fn upvalue_id(&self, function: Value<'_>, index: usize) -> Option<*mut std::ffi::c_void> {
        match function.as_closure() {
            Some(closure) => closure.upvalue(index).map(|upvalue| upvalue.address() as *mut _),
            None => function.as_native()?.slots().get(index).map(|slot| std::ptr::from_ref(slot) as *mut _),
        }
    }

    /// Has `function` called with the name of each event in `mask` and, for a line, its number. An empty mask
    /// removes the hook. A [hidden](Intrinsic::Hidden) native function sees the hooked frame at level 0.
    pub fn set_hook(&self, thread: Thread<'_>, function: Value<'_>, mask: u8, period: u32) {
        // SAFETY: the barrier follows.
        unsafe { self.set_lasting_hook(thread, function, 0, mask, period) };
        thread.touch(self);
    }

    /// Like [`Lua::set_hook`], with an address that new threads inherit along with a hidden function. It allocates
    /// nothing, so a signal handler may call it.
    ///
    /// # Safety
    /// Something else keeps `function` alive.
    pub unsafe fn set_lasting_hook(
        &self,
        thread: Thread<'_>,
        function: Value<'_>,
        address: usize,
        mask: u8,
        period: u32,
    ) {
        let data = thread.data();
        data.hook.set(if mask == 0 { Value::NIL } else { function });
        data.hook.set_tag_and_spare(data.hook.tag.get(), address as u64);
        data.hook_mask.set(mask);
        data.hook_period.set(period);
        data.hook_countdown.set(period);
        hooks::update(self.vm);
        debug_assert_eq!(self.vm.hooks.mask.get() != 0, self.heap.attention.reasons() & reason::HOOKS != 0);
    }

    /// A thread's hook function, mask and period.
    pub fn hook<'a>(&'a self, thread: Thread<'a>) -> (Value<'a>, u8, u32) {
        (thread.data().hook.get(), thread.data().hook_mask.get(), thread.data().hook_period.get())
    }

    /// The address that [`Lua::set_lasting_hook`] gave a thread.
    pub fn hook_address(&self, thread: Thread<'_>) -> usize {
        thread.data().hook.spare() as usize
    }

    /// From a hook: whether the hooked code could yield where it is.
    pub fn can_yield_after_hook(&self) -> bool {
        // The call of the hook is the one that counts.
        self.thread().data().fixed_calls.get() == 1
    }

    /// From a line or count hook: yields no values once the hook has returned.
    pub fn yield_after_hook(&self) {
        self.vm.hooks.wants_yield.set(true);
    }
}
