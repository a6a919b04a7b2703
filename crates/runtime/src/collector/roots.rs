//! Values that a host keeps alive from outside the heap.
//!
//! A root holds one value for as long as it has holders, so only roots made since the collector last looked can
//! hold anything unmarked. A minor collection visits just those, however many handles the host has.

use crate::heap::Object;
use crate::value::{Stored, Value};

struct Entry {
    value: Stored,
    /// For a free entry, the next free one instead.
    holders: usize,
    /// It is in the list of fresh entries.
    listed: bool,
}

#[derive(Default)]
pub(crate) struct Roots {
    entries: Vec<Entry>,
    /// The first free entry, which is the length if there is none.
    free: usize,
    fresh: Vec<usize>,
}

impl Roots {
    #[inline]
    pub fn add(&mut self, value: Stored) -> usize {
        let index = self.free;
        if index == self.entries.len() {
            self.grow();
        }
        let entry = &mut self.entries[index];
        self.free = std::mem::replace(&mut entry.holders, 1);
        entry.value = value;
        if !std::mem::replace(&mut entry.listed, true) {
            self.fresh.push(index);
        }
        index
    }

    #[inline(never)]
    fn grow(&mut self) {
        self.entries.push(Entry { value: Value::NIL, holders: self.entries.len() + 1, listed: false });
    }

    #[inline]
    pub fn get(&self, index: usize) -> Stored {
        self.entries[index].value
    }

    #[inline]
    pub fn share(&mut self, index: usize) {
        self.entries[index].holders += 1;
    }

    #[inline]
    pub fn release(&mut self, index: usize) {
        let entry = &mut self.entries[index];
        entry.holders -= 1;
        if entry.holders == 0 {
            entry.value = Value::NIL;
            entry.holders = std::mem::replace(&mut self.free, index);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = Object> {
        self.entries.iter().filter_map(|entry| entry.value.object())
    }

    /// The objects rooted since the last call.
    pub fn take_fresh(&mut self) -> impl Iterator<Item = Object> {
        self.fresh.drain(..).filter_map(|index| {
            self.entries[index].listed = false;
            self.entries[index].value.object()
        })
    }
}
