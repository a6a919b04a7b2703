//! Upvalues: the variables that closures share.
//!
//! An open upvalue points into a thread's stack, and a closed one at its own slot. While it is open, its own slot
//! holds the next open upvalue down the stack, and the thread. It does not keep the thread alive: the collector closes
//! the upvalues of one that dies, so a closure keeps only its variable.
//!
//! A to-be-closed variable is an open upvalue with a flag, so one list and one test cover both.

use std::cell::Cell;
use std::ptr::NonNull;

use crate::heap::{Header, Kind, Object, handle};
use crate::value::{Slot, Tag, Value};
use crate::world::World;

#[repr(C)]
pub struct UpvalueData {
    header: Header,
    /// A closure has assigned to it, so it is not worth watching.
    pub(crate) assigned: Cell<bool>,
    pub(crate) to_be_closed: Cell<bool>,
    pub(crate) location: Cell<*const Slot>,
    pub(crate) own: Slot,
}

handle! {
    /// A variable that closures have captured.
    Upvalue, UpvalueData
}

impl<'a> Upvalue<'a> {
    #[inline(always)]
    pub(crate) fn closed(world: &'a World, value: Value<'_>) -> Self {
        let data = world.heap.allocate(size_of::<UpvalueData>()) as *mut UpvalueData;
        // SAFETY: the memory is new and of the right size.
        unsafe {
            data.write(UpvalueData {
                header: Header::new(Kind::Upvalue, size_of::<UpvalueData>()),
                assigned: Cell::new(false),
                to_be_closed: Cell::new(false),
                location: Cell::new(&raw const (*data).own),
                own: Slot::new(value),
            });
            Upvalue::from_address(data as usize)
        }
    }

    #[inline(always)]
    pub(crate) fn slot(self) -> &'a Slot {
        // SAFETY: an upvalue is closed before its thread's stack is freed.
        unsafe { &*self.data().location.get() }
    }

    #[inline(always)]
    pub fn get(self) -> Value<'a> {
        self.slot().get()
    }

    #[inline]
    pub(crate) fn set(self, world: &World, value: Value<'_>) {
        world.announce_change(self.object());
        self.data().assigned.set(true);
        self.slot().set(value);
        world.barrier(self.object(), value);
    }

    #[inline(always)]
    pub fn is_open(self) -> bool {
        !std::ptr::eq(self.data().location.get(), &self.data().own)
    }

    /// Points a new upvalue at a slot of a thread's stack.
    #[inline(always)]
    pub(crate) fn open_at(self, slot: *const Slot, thread: Object) {
        self.data().location.set(slot);
        self.data().own.set_tag_and_spare(Tag::Nil, thread.address() as u64);
    }

    /// The thread of an open upvalue.
    pub(crate) fn thread(self) -> Object {
        assert!(self.is_open());
        // SAFETY: `open_at` has put the thread's address there.
        Object(unsafe { NonNull::new_unchecked(self.data().own.spare() as *mut Header) })
    }

    /// The next open upvalue, further down the stack.
    #[inline(always)]
    pub(crate) fn next(self) -> Option<Upvalue<'static>> {
        let address = self.data().own.bits.get() as usize;
        // SAFETY: the thread keeps its open upvalues alive.
        (address != 0).then(|| unsafe { Upvalue::from_address(address) })
    }

    #[inline(always)]
    pub(crate) fn set_next(self, next: Option<Upvalue<'_>>) {
        self.data().own.bits.set(next.map_or(0, Upvalue::address) as u64);
    }

    #[inline(always)]
    pub(crate) fn close(self, world: &World) {
        let value = self.get();
        self.data().own.set(value);
        self.data().location.set(&self.data().own);
        world.barrier(self.object(), value);
    }
}
