//! The write barrier for tables.
//!
//! When a clean table receives an unmarked object, a small table is queued to be scanned again as a whole. A big
//! one stays clean and queues only the place that was written, so the collector's work follows the program's
//! stores and not the table's size. The place is named by key, which survives any rehash.

use super::Table;
use crate::heap::state;
use crate::value::{Stored, Value};
use crate::world::World;

const BIG_ARRAY: usize = 1024;
const BIG_HASH_BITS: u8 = 9;
/// A store into a big array queues this many neighbouring slots, which lets a run of stores share one entry.
const CARD: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Weakness {
    pub keys: bool,
    pub values: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Items { start: u32, end: u32 },
    Nodes { start: u32, end: u32 },
    Key(Stored),
}

/// A part of a big table that the collector has to scan.
#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub table: Table<'static>,
    pub part: Part,
    pub weakness: Weakness,
}

impl Table<'_> {
    #[inline(always)]
    pub(crate) fn is_big(self) -> bool {
        self.capacity() > BIG_ARRAY || (self.is_dictionary() && self.data().room.get() > BIG_HASH_BITS)
    }

    /// Follows the store of a field or of the metatable.
    #[inline(always)]
    pub(crate) fn barrier(self, world: &World, value: Value<'_>) {
        if world.needs_barrier(self.object(), value) {
            self.remember_value(world, value);
        }
    }

    #[inline(always)]
    pub(crate) fn item_barrier(self, world: &World, slot: usize, value: Value<'_>) {
        if world.needs_barrier(self.object(), value) {
            self.remember_item(world, slot);
        }
    }

    #[inline(always)]
    pub(crate) fn entry_barrier(self, world: &World, key: Value<'_>, value: Value<'_>) {
        if world.needs_barrier(self.object(), value) || world.needs_barrier(self.object(), key) {
            self.remember_entry(world, key);
        }
    }

    /// Follows stores of any values into the slots `start..end`.
    #[inline]
    pub(crate) fn range_barrier(self, world: &World, start: usize, end: usize) {
        if self.object().has(state::CLEAN) && self.takes_slices(world) {
            self.queue_items(world, start as u32, end as u32);
        }
    }

    /// Follows a move of entries between places, which a scan in slices could otherwise miss.
    pub(super) fn reordered(self, world: &World) {
        if world.heap.marking.get() && self.object().has(state::CLEAN) {
            world.heap.revisit(self.object(), 0);
        }
    }

    /// Deals with a table that is small or unmarked. For any other, the caller must queue the place.
    #[inline]
    fn takes_slices(self, world: &World) -> bool {
        let big = self.is_big() && world.heap.is_marked(self.object());
        if !big {
            let nodes = self.hash_part().map_or(0, |part| part.nodes().len());
            world.heap.revisit(self.object(), 8 * (self.array_length() + nodes));
        }
        big
    }

    #[inline(never)]
    pub(crate) fn remember_value(self, world: &World, value: Value<'_>) {
        if self.takes_slices(world) {
            value.object().into_iter().for_each(|object| world.heap.shade(object));
        }
    }

    #[inline(never)]
    pub(crate) fn remember_item(self, world: &World, slot: usize) {
        if self.takes_slices(world) {
            let start = slot / CARD * CARD;
            self.queue_items(world, start as u32, (start + CARD) as u32);
        }
    }

    #[inline(never)]
    fn remember_entry(self, world: &World, key: Value<'_>) {
        if self.takes_slices(world) {
            key.object().into_iter().for_each(|object| world.heap.shade(object));
            let slice = Slice { table: self.erase(), part: Part::Key(key.erase()), weakness: Weakness::default() };
            world.slices.borrow_mut().push(slice);
            world.heap.spend(384);
        }
    }

    #[inline]
    fn queue_items(self, world: &World, from: u32, to: u32) {
        let slices = &mut *world.slices.borrow_mut();
        if let Some(Slice { table, part: Part::Items { start, end }, weakness }) = slices.last_mut()
            && (*table, *weakness) == (self.erase(), Weakness::default())
            && (from <= *end && to >= *start)
        {
            let before = *end - *start;
            (*start, *end) = (from.min(*start), to.max(*end));
            if *end - *start > before {
                world.heap.spend(8 * (*end - *start - before) as usize);
            }
            return;
        }
        let part = Part::Items { start: from, end: to };
        slices.push(Slice { table: self.erase(), part, weakness: Weakness::default() });
        world.heap.spend(256 + 8 * (to - from) as usize);
    }
}
