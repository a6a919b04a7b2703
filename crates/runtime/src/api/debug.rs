//! Looking at frames and variables, and setting hooks.

use perilune_bytecode::{Varargs, short_source};

use super::Lua;
use crate::frame::{Activation, Base, CHAIN_SHIFT, Pc, TAIL_CALLED};
use crate::function::{Intrinsic, Proto};
use crate::heap::attention::reason;
use crate::interpreter::faults::callee_name;
use crate::state::State;
use crate::thread::Thread;
use crate::value::{Slot, Value};
use crate::world::Watch;

/// The bits of a hook's mask, as in `lua.h`.
pub mod hook {
    pub const CALL: u8 = 1;
    pub const RETURN: u8 = 2;
    pub const LINE: u8 = 4;
    pub const COUNT: u8 = 8;
}

/// A call in progress. It holds places rather than pointers, since a push can move the stack.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    vm: &'a State,
    thread: Thread<'a>,
    base: usize,
    top: usize,
    pc: Pc,
}

impl<'a> Frame<'a> {
    fn new(vm: &'a State, thread: Thread<'a>, frame: Activation) -> Self {
        Frame { vm, thread, base: thread.index_of(frame.base.0), top: thread.index_of(frame.top.0), pc: frame.pc }
    }

    fn activation(self) -> Activation {
        let stack = Base(self.thread.data().stack.get());
        Activation { base: stack.plus(self.base), top: stack.plus(self.top), pc: self.pc }
    }

    fn link_flags(self) -> u8 {
        // SAFETY: a frame lasts until the next safepoint.
        unsafe { self.activation().base.function().slot().spare() as u8 }
    }

    fn is_shown(&self) -> bool {
        let function = self.function();
        function.is_function() && function.as_native().is_none_or(|native| native.intrinsic() != Intrinsic::Hidden)
    }

    fn below(self) -> Option<Frame<'a>> {
        // SAFETY: a frame lasts until the next safepoint, and this one has a caller.
        (self.base > 1).then(|| Frame::new(self.vm, self.thread, unsafe { self.activation().caller() }))
    }

    /// Identifies the frame within its thread for as long as it lasts.
    pub fn id(self) -> usize {
        self.base
    }

    pub fn function(self) -> Value<'a> {
        self.thread.slots()[self.base - 1].get()
    }

    /// The prototype, if the function is written in Lua.
    pub fn proto(self) -> Option<Proto<'a>> {
        self.function().as_closure().map(|closure| closure.proto())
    }

    fn origin(self) -> usize {
        // SAFETY: callers have seen that it is a Lua frame.
        unsafe { self.activation().origin() }
    }

    /// The current line, unless the function is native or stripped.
    pub fn line(self) -> Option<u32> {
        self.proto()?.prototype().line(self.origin())
    }

    pub fn short_source(self) -> Vec<u8> {
        short_source(self.proto().map_or(b"=[C]", |proto| proto.prototype().source.as_deref().unwrap_or(b"=?")))
    }

    pub fn is_tail_call(self) -> bool {
        u64::from(self.link_flags()) & TAIL_CALLED != 0
    }

    /// How many arguments `__call` metamethods have added, up to 15.
    pub fn extra_arguments(self) -> usize {
        usize::from(self.link_flags() >> CHAIN_SHIFT)
    }

    /// What the caller called it: `namewhat` and `name`.
    pub fn name(self) -> Option<(&'static str, Vec<u8>)> {
        let caller = self.below().filter(|_| !self.is_tail_call())?;
        // What a host's hook calls is named as the hook itself would be.
        if caller.function().is_function() && !caller.is_shown() {
            return caller.name();
        }
        // SAFETY: a frame lasts until the next safepoint.
        unsafe { callee_name(caller.activation()) }
    }

    /// The first local, and the count, of the values passed by the call or return that a hook is being told of.
    pub fn transfer(self) -> (u32, u32) {
        let is_hooked = self.thread.data().in_hook.get()
            && self.thread.slots().get(self.top + 1).is_some_and(|above| {
                above.get().is_nil()
                    && above.spare() >> crate::frame::FLAG_BITS == crate::frame::Link::Hook.pc().0 as u64
            });
        if is_hooked { self.vm.transfer.get() } else { (0, 0) }
    }

    fn find_local(self, number: i64) -> Option<(&'a [u8], &'a Slot)> {
        let prototype = self.proto().map(|proto| proto.prototype());
        if number < 0 {
            let prototype = prototype.filter(|prototype| prototype.varargs == Varargs::Hidden)?;
            // SAFETY: a frame lasts until the next safepoint.
            let (first, count) = unsafe { self.activation().base.extra_arguments(prototype.parameters.into()) };
            let index = usize::try_from(-1 - number).ok().filter(|&index| index < count)?;
            return Some((b"(vararg)", &self.thread.slots()[self.thread.index_of(first.0) + index]));
        }
        let index = usize::try_from(number).ok()?.checked_sub(1).filter(|&index| index < self.top - self.base)?;
        let name = match prototype {
            Some(prototype) if index >= prototype.frame_size.into() && self.transfer().1 == 0 => return None,
            Some(prototype) => prototype.local_name(index, self.origin()).unwrap_or(b"(temporary)"),
            None => b"(C temporary)",
        };
        Some((name, &self.thread.slots()[self.base + index]))
    }

    /// The name and value of a local from 1, or of an extra argument from -1.
    pub fn local(self, number: i64) -> Option<(&'a [u8], Value<'a>)> {
        self.find_local(number).map(|(name, slot)| (name, slot.get()))
    }

    /// Returns the name, if there is such a local.
    pub fn set_local(self, number: i64, value: Value<'_>) -> Option<&'a [u8]> {
        let (name, slot) = self.find_local(number)?;
        self.vm.break_watch(Watch::Everything);
        slot.set(value);
        self.thread.touch(self.vm);
        Some(name)
    }
}

impl Lua<'_> {
    /// A thread's calls in progress, from level 0 outwards.
    pub fn frames<'a>(&'a self, thread: Thread<'a>) -> impl Iterator<Item = Frame<'a>> + Clone {
        let top = Frame::new(self.vm, thread, self.vm.top_frame(thread));
        std::iter::successors(Some(top), |frame| frame.below()).filter(Frame::is_shown)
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
        self.vm.update_hooks();
        debug_assert_eq!(self.vm.hooks.get() != 0, self.heap.attention.reasons() & reason::HOOKS != 0);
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
        self.vm.hook_wants_yield.set(true);
    }
}
