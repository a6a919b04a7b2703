//! The write barrier for tables, and the remembered set that it fills.
//!
//! When a clean table receives an unmarked object, the collector has to come back to it. A small table is queued to be
//! scanned again as a whole, after which its stores cost nothing. A larger one stays clean and queues only the place
//! that was written, named by its key, which survives any rehash. But each such store also earns some *credit*, and a
//! table whose size the credit covers is queued whole. So the collector's work is a constant for each store, amortised,
//! at every size of table, and a table that is written often soon stops paying for the barrier.

use std::cell::{Cell, RefCell};

use super::Table;
use crate::event::Event;
use crate::heap::state;
use crate::thread::Thread;
use crate::value::{Stored, Value};
use crate::world::World;

/// A table with at most this many items, fields and nodes is always scanned whole.
const SMALL: usize = 24;
/// A weak table has to be cleared as well, and is mostly dead keys.
const SMALL_AND_WEAK: usize = 4;
/// Credit is counted in items, fields and nodes. Each collection gives some too, which suits the table of globals.
const CREDIT_A_STORE: usize = 2;
const FIRST_CREDIT: usize = 512;
/// A store into an array queues this many neighbouring slots, which lets a run of stores share one entry.
const CARD: usize = 4;
/// The collector's work for an item, for a node, and for an entry of the remembered set.
pub(crate) const ITEM_WORK: usize = 24;
pub(crate) const NODE_WORK: usize = 64;
const ENTRY_WORK: usize = 128;

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Items { start: u32, end: u32 },
    Nodes { start: u32, end: u32 },
    Key(Stored),
}

/// A part of a table that the collector has to scan.
#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub table: Table<'static>,
    pub part: Part,
}

/// What the collector has to scan besides the heap's gray objects.
#[derive(Default)]
pub(crate) struct RememberedSet {
    pub slices: RefCell<Vec<Slice>>,
    /// The marked threads that have run. A major cycle leaves them until it has nothing else to do.
    pub threads: RefCell<Vec<Thread<'static>>>,
    credit: Cell<usize>,
}

impl RememberedSet {
    /// Credit does not outlast a collection, or it could add up to one long pause.
    pub fn renew_credit(&self) {
        self.credit.set(FIRST_CREDIT);
    }

    pub fn clear(&self) {
        self.slices.take();
        self.threads.take();
    }

    /// Earns credit for some stores, and then spends `slots` of it if there is that much.
    #[inline]
    fn affords(&self, stores: usize, slots: usize) -> bool {
        let credit = self.credit.get() + CREDIT_A_STORE * stores;
        self.credit.set(credit.checked_sub(slots).unwrap_or(credit));
        credit >= slots
    }
}

impl Table<'_> {
    #[inline(always)]
    pub(crate) fn node_count(self) -> usize {
        self.hash_part().map_or(0, |part| part.nodes().len())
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
        if self.object().has(state::CLEAN) && !self.revisit_if_cheap(world, end - start) {
            self.queue_items(world, start as u32, end as u32);
        }
    }

    /// Follows a move of entries between places, which a scan in slices could otherwise miss.
    pub(super) fn reordered(self, world: &World) {
        if world.heap.marking.get() && self.object().has(state::CLEAN) {
            world.heap.revisit(self.object(), 0);
        }
    }

    /// Queues the whole table after some stores, if that is cheap enough. If not, the caller must queue the places.
    #[inline]
    fn revisit_if_cheap(self, world: &World, stores: usize) -> bool {
        let values = self.array_length() + self.field_capacity();
        let slots = values + self.node_count();
        let small = if self.is_plain_for(world, Event::Mode) { SMALL } else { SMALL_AND_WEAK };
        let is_cheap =
            slots <= small || !world.heap.is_marked(self.object()) || world.remembered.affords(stores, slots);
        if is_cheap {
            world.heap.revisit(self.object(), ITEM_WORK * values + NODE_WORK * self.node_count());
        }
        is_cheap
    }

    /// A field has no key that could be queued, so in a large table its value is marked at once.
    #[inline(never)]
    pub(crate) fn remember_value(self, world: &World, value: Value<'_>) {
        if let Some(object) = value.object()
            && !self.revisit_if_cheap(world, 1)
        {
            world.heap.shade(object);
            world.heap.queue_work(ENTRY_WORK);
        }
    }

    #[inline(never)]
    pub(crate) fn remember_item(self, world: &World, slot: usize) {
        if !self.revisit_if_cheap(world, 1) {
            let start = slot / CARD * CARD;
            self.queue_items(world, start as u32, (start + CARD) as u32);
        }
    }

    #[inline(never)]
    fn remember_entry(self, world: &World, key: Value<'_>) {
        if self.revisit_if_cheap(world, 1) {
            return;
        }
        let slices = &mut *world.remembered.slices.borrow_mut();
        if let Some(Slice { table, part: Part::Key(last) }) = slices.last()
            && (*table, last.tag, last.bits) == (self.erase(), key.tag, key.bits)
        {
            return;
        }
        slices.push(Slice { table: self.erase(), part: Part::Key(key.erase()) });
        self.count_entry(world, slices, NODE_WORK);
    }

    #[inline]
    fn queue_items(self, world: &World, from: u32, to: u32) {
        let slices = &mut *world.remembered.slices.borrow_mut();
        if let Some(Slice { table, part: Part::Items { start, end } }) = slices.last_mut()
            && *table == self.erase()
            && (from <= *end && to >= *start)
        {
            let before = *end - *start;
            *start = from.min(*start);
            *end = to.max(*end);
            world.heap.queue_work(ITEM_WORK * (*end - *start - before) as usize);
            return;
        }
        slices.push(Slice { table: self.erase(), part: Part::Items { start: from, end: to } });
        self.count_entry(world, slices, ITEM_WORK * (to - from) as usize);
    }

    /// Counts the entry that has just been queued. Without minor collections nothing empties the set until the next
    /// major cycle, so once it is large, tables are queued whole rather than have it grow.
    #[inline]
    fn count_entry(self, world: &World, slices: &mut Vec<Slice>, work: usize) {
        const MOST_ENTRIES: usize = 64 << 10;
        world.heap.queue_work(ENTRY_WORK + work);
        if slices.len() >= MOST_ENTRIES {
            slices.pop();
            world.heap.revisit(self.object(), 0);
        }
    }
}
