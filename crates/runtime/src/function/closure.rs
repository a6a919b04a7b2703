//! A Lua function: a prototype, followed by pointers to its upvalues.

use std::cell::Cell;

use super::{Proto, Upvalue};
use crate::heap::{Header, Kind, handle};
use crate::value::value_kind;
use crate::world::World;

#[repr(C)]
pub struct ClosureData {
    header: Header,
    pub(crate) upvalues: u8,
    pub(crate) proto: Proto<'static>,
}

handle! {
    /// A function written in Lua.
    Closure, ClosureData
}
value_kind!(Closure, Closure, as_closure);

impl<'a> Closure<'a> {
    #[inline(always)]
    pub(crate) fn new<'u>(
        world: &'a World,
        proto: Proto<'_>,
        upvalues: impl ExactSizeIterator<Item = Upvalue<'u>>,
    ) -> Self {
        let count = upvalues.len() as u8;
        let size = size_of::<ClosureData>() + size_of::<usize>() * usize::from(count);
        let data = world.heap.allocate(size) as *mut ClosureData;
        proto.data().closures.set(proto.data().closures.get().saturating_add(1));
        // SAFETY: the memory is new, with room for `count` pointers, and no collection sees it half made.
        unsafe {
            data.write(ClosureData { header: Header::new(Kind::Closure, size), upvalues: count, proto: proto.erase() });
            for (index, upvalue) in (0..count).zip(upvalues) {
                data.add(1).cast::<Upvalue<'u>>().add(index.into()).write(upvalue);
            }
            Closure::from_address(data as usize)
        }
    }

    #[inline(always)]
    pub fn proto(self) -> Proto<'a> {
        self.data().proto
    }

    #[inline(always)]
    pub(crate) fn cells(self) -> &'a [Cell<Upvalue<'static>>] {
        let first = (self.address() + size_of::<ClosureData>()) as *const _;
        // SAFETY: the pointers follow the data.
        unsafe { std::slice::from_raw_parts(first, self.data().upvalues.into()) }
    }

    /// The upvalue at an index from zero.
    pub fn upvalue(self, index: usize) -> Option<Upvalue<'a>> {
        self.cells().get(index).map(Cell::get)
    }

    /// Makes the closure share `upvalue`, as `debug.upvaluejoin` does. Returns whether the index is valid.
    pub fn join_upvalue(self, world: &World, index: usize, upvalue: Upvalue<'_>) -> bool {
        let Some(cell) = self.cells().get(index) else { return false };
        world.announce_change(self.object());
        if upvalue.is_open() {
            world.rewire();
        }
        cell.set(upvalue.erase());
        if self.object().has(crate::heap::state::CLEAN) {
            world.heap.revisit(self.object(), 0);
        }
        true
    }
}
