//! Weak tables and ephemerons.
//!
//! The value for an unmarked weak key waits on that key, and is marked when the key is. So a chain of ephemerons
//! takes time in step with its length.

use foldhash::HashMap;

use super::mark::Marker;
use crate::event::Event;
use crate::heap::{Object, state};
use crate::table::{Table, Weakness, flag};
use crate::value::{Tag, Value};

#[derive(Default)]
pub(super) struct Pending {
    tables: Vec<(Table<'static>, Weakness)>,
    /// For each awaited key, the last of its entries in `values`.
    awaited: HashMap<Object, usize>,
    /// A value, and the entry before it for the same key.
    values: Vec<(Object, Option<usize>)>,
}

impl Marker<'_> {
    /// How a table is weak. If it is, lists it to be cleared.
    #[inline(always)]
    pub(super) fn note_weakness(&mut self, table: Table<'static>, metatable: Table<'_>) -> Weakness {
        match metatable.handler(self.vm, Event::Mode).as_string() {
            Some(mode) => self.list(table, mode.as_bytes()),
            None => Weakness::default(),
        }
    }

    #[inline(never)]
    fn list(&mut self, table: Table<'static>, mode: &[u8]) -> Weakness {
        let weakness = Weakness { keys: mode.contains(&b'k'), values: mode.contains(&b'v') };
        if weakness != Weakness::default() {
            self.vm.announce_change(table.object());
            if !table.has(flag::LISTED) {
                table.set_flag(flag::LISTED, true);
                self.pending.tables.push((table, weakness));
            }
        }
        weakness
    }

    #[inline(never)]
    pub(super) fn await_key(&mut self, key: Object, value: Value<'_>) {
        if let Some(value) = value.object().filter(|&value| !self.is_marked(value)) {
            key.set(state::AWAITED);
            let pending = &mut *self.pending;
            let before = pending.awaited.insert(key, pending.values.len());
            pending.values.push((value, before));
        }
    }

    #[cold]
    pub(super) fn release_awaiting(&mut self, key: Object) {
        key.clear(state::AWAITED);
        let mut next = self.pending.awaited.remove(&key);
        while let Some(index) = next {
            let (value, before) = self.pending.values[index];
            self.object(value);
            next = before;
        }
    }

    /// The bytes of the listed tables' nodes that hold nothing that is marked.
    pub(super) fn vacant_weak_bytes(&self) -> usize {
        let dead = |value: Value<'_>| value.object().is_some_and(|object| !self.is_marked(object));
        let nodes = self.pending.tables.iter().filter_map(|(table, _)| table.hash_part()).flat_map(|part| part.nodes());
        nodes.filter(|node| node.value().is_nil() || dead(node.key())).map(size_of_val).sum()
    }

    /// Removes unmarked weak values. The last time in a collection, removes every entry with anything unmarked,
    /// which also covers a table whose mode has changed meanwhile.
    pub(super) fn clear_weak_tables(&mut self, last: bool) {
        let dead = |value: Value<'_>| value.object().is_some_and(|object| !self.is_marked(object));
        let cleared = &self.vm.collector.cleared_weak;
        for &(table, _) in self.pending.tables.iter().filter(|(_, weakness)| last || weakness.values) {
            let fields = usize::from(self.vm.shapes.get(table.shape()).count);
            for (columns, count) in [(table.items(), table.array_length()), (table.fields(), fields)] {
                // SAFETY: the slots are within the length, or the shape's.
                for slot in (0..count).filter(|&slot| dead(unsafe { columns.get(slot) })) {
                    // SAFETY: as above.
                    unsafe { columns.set(slot, Value::NIL) };
                    cleared.set(true);
                }
            }
            for node in table.hash_part().map_or(&[][..], |part| part.nodes()) {
                if last
                    && node.key().tag == Tag::String
                    && dead(node.key())
                    && !node.value().is_nil()
                    && !dead(node.value())
                {
                    node.key().object().into_iter().for_each(|key| self.vm.heap.mark(key));
                }
                let dead_key = last && dead(node.key());
                // A string waits for its weak key like any value, but is not itself a reason to go.
                if dead_key || (dead(node.value()) && (last || node.value().tag != Tag::String)) {
                    node.set_value(Value::NIL);
                    cleared.set(true);
                }
                if dead_key {
                    node.key_tag.set(Tag::DeadKey);
                }
            }
        }
        if last {
            self.pending.tables.iter().for_each(|(table, _)| table.set_flag(flag::LISTED, false));
            *self.pending = Pending::default();
        }
    }
}
