//! A table's own hash part, and the rehash that shares keys out between it and the array part.

use super::array::MOST_ITEMS;
use super::hash::{HashPart, MOST_BITS, Node};
use super::{Columns, ShapeId, Table, flag, release};
use crate::heap::OutOfMemory;
use crate::value::{Tag, Value};
use crate::world::World;

/// The slot that a key would have in a large enough array part.
#[inline(always)]
fn array_slot(key: Value<'_>) -> Option<usize> {
    key.as_integer()
        .map(|index| index.wrapping_sub(1) as u64)
        .filter(|&slot| slot < MOST_ITEMS as u64)
        .map(|slot| slot as usize)
}

/// Counts of integer keys: entry `i` is for those above `2^(i-1)` and up to `2^i`.
struct Census([usize; 32]);

impl Census {
    fn add(&mut self, slot: usize) {
        self.0[(usize::BITS - slot.leading_zeros()) as usize] += 1;
    }

    /// The largest power of two that would be more than half full, and how many keys it would take.
    fn best_array(&self) -> (usize, usize) {
        let (mut best, mut keys) = ((0, 0), 0);
        for (bits, count) in self.0.iter().enumerate() {
            keys += count;
            if keys > (1 << bits) / 2 {
                best = (1 << bits, keys);
            }
        }
        best
    }
}

impl<'a> Table<'a> {
    #[inline(always)]
    pub(crate) fn hash_part(self) -> Option<HashPart> {
        self.is_dictionary().then(|| HashPart { nodes: self.fields().0, bits: self.data().room.get() })
    }

    /// The node of a normalised key, whose value may be nil.
    #[inline(always)]
    pub(crate) fn find_node(self, key: Value<'_>) -> Option<&'a Node> {
        let part = self.hash_part()?;
        match key.as_string() {
            Some(string) if !string.is_short() => part.find_long(string),
            _ => part.find(key),
        }
    }

    /// Stores in a dictionary without a metatable, if that takes no free node and no barrier, and says whether it did.
    #[inline(always)]
    pub(crate) fn try_set_node(self, world: &World, key: Value<'_>, value: Value<'_>) -> bool {
        let Some(part) = self.hash_part().filter(|_| self.metatable().is_none()) else { return false };
        let is_fit = match (key.as_integer(), key.as_string()) {
            (Some(index), _) => {
                index.wrapping_sub(1) as u64 > self.capacity() as u64 && (index <= 0 || self.has(flag::INTEGER_KEYS))
            }
            (_, Some(name)) if !name.is_short() => false,
            _ => key.tag.is_object() && !world.needs_barrier(self.object(), key),
        };
        is_fit && !world.needs_barrier(self.object(), value) && part.store_in_place(key, value)
    }

    /// Stores under a normalised key that neither the array part nor the shape can take.
    #[inline(always)]
    pub(super) fn set_node(self, world: &World, key: Value<'_>, value: Value<'_>) -> Result<(), OutOfMemory> {
        let Some(part) = self.hash_part() else { return self.rehash(world, key, value) };
        if let Some(node) = self.find_node(key) {
            node.set_value(value);
            if !value.is_nil() {
                part.note_live(node);
            }
        } else if value.is_nil() {
            return Ok(());
        } else {
            let Some(insertion) = part.insert(key, value) else { return self.rehash(world, key, value) };
            if key.as_integer().is_some_and(i64::is_positive) {
                self.set_flag(flag::INTEGER_KEYS, true);
            }
            if let Some(node) = insertion.displaced
                && world.heap.marking.get()
            {
                // The node may have moved to where a scan in slices has already been.
                self.entry_barrier(world, node.key(), node.value());
            }
        }
        self.entry_barrier(world, key, value);
        Ok(())
    }

    /// Sizes both parts afresh for the present keys and one more, then stores that.
    #[inline(never)]
    fn rehash(self, world: &World, key: Value<'_>, value: Value<'_>) -> Result<(), OutOfMemory> {
        if value.is_nil() {
            return Ok(());
        }
        let (mut census, mut keyed) = (Census([0; 32]), 0);
        let mut count = |key: Value<'_>| {
            keyed += 1;
            array_slot(key).into_iter().for_each(|slot| census.add(slot));
        };
        count(key);
        match self.hash_part().filter(|_| !self.has(flag::INTEGER_KEYS)) {
            Some(part) => keyed += part.nodes().iter().filter(|node| !node.value().is_nil()).count(),
            None => self.for_each_keyed(world, |key, _| count(key)),
        }
        let (mut capacity, mut others) = (self.capacity(), keyed);
        // Weighing a long array for the sake of a few keys would make their coming and going quadratic.
        let may_join = census.0.iter().any(|&count| count > 0);
        if self.array_length() <= 64 + keyed * if may_join { 256 } else { 8 } {
            let items = self.count_items(&mut census);
            let (best, taken) = census.best_array();
            // The array that a constructor made stays as it is, holes and all, until keys could join it.
            if best > capacity || may_join || items < self.array_length() / 4 {
                (capacity, others) = (best, keyed + items - taken);
            }
        }
        // When removed keys used up the nodes, spare ones keep the next rehash far off.
        let had_removals = self.hash_part().is_some_and(|part| keyed <= part.nodes().len());
        self.rebuild(world, capacity, if had_removals { others + others / 2 } else { others })?;
        match array_slot(key).filter(|&slot| slot < capacity) {
            Some(slot) => {
                self.place_item(slot, value);
                self.item_barrier(world, slot, value);
                Ok(())
            }
            None => self.set_any_node(world, key, value),
        }
    }

    /// [`Table::set_node`], where the speed of a copy for one type of key is not worth its size.
    #[inline(never)]
    pub(super) fn set_any_node(self, world: &World, key: Value<'_>, value: Value<'_>) -> Result<(), OutOfMemory> {
        self.set_node(world, key, value)
    }

    fn count_items(self, census: &mut Census) -> usize {
        let (mut start, mut total) = (0, 0);
        for (bits, count) in census.0.iter_mut().enumerate() {
            let end = self.array_length().min(1 << bits);
            // SAFETY: the tags are within the length.
            let items = unsafe { self.items().tags(start, end) }.iter().filter(|&&tag| tag != Tag::Nil as u8).count();
            (*count, total, start) = (*count + items, total + items, end);
            if end == self.array_length() {
                break;
            }
        }
        total
    }

    /// Visits the entries outside the array part.
    #[inline(always)]
    fn for_each_keyed(self, world: &World, mut visit: impl FnMut(Value<'a>, Value<'a>)) {
        let mut visit = |key, value: Value<'a>| {
            if !value.is_nil() {
                visit(key, value);
            }
        };
        if let Some(part) = self.hash_part() {
            return part.nodes().iter().for_each(|node| visit(node.key(), node.value()));
        }
        let shape = world.shapes.get(self.shape());
        // SAFETY: the slots are the shape's.
        (0..shape.count.into()).for_each(|slot| visit(shape.name(slot).into(), unsafe { self.field(slot) }));
    }

    /// Makes the table a dictionary with this array capacity and nodes for `others` keys, or changes nothing.
    pub(super) fn rebuild(self, world: &World, capacity: usize, others: usize) -> Result<(), OutOfMemory> {
        let bits = others.max(4).checked_next_power_of_two().ok_or(OutOfMemory)?.ilog2() as u8;
        if bits > MOST_BITS {
            return Err(OutOfMemory);
        }
        let block = world.heap.allocate_storage(self.object(), HashPart::size(bits))?;
        // SAFETY: the block has just been allocated for the part.
        let part = unsafe { HashPart::format(block, bits, world.seed) };
        let (before, mut integer_keys) = (self.capacity(), false);
        let mut insert = |key: Value<'_>, value: Value<'_>| {
            integer_keys |= key.as_integer().is_some_and(i64::is_positive);
            part.insert(key, value).expect("the nodes were counted");
        };
        for index in capacity as i64 + 1..=self.array_length() as i64 {
            self.item(index).filter(|value| !value.is_nil()).into_iter().for_each(|value| insert(index.into(), value));
        }
        if capacity != before {
            self.resize_array(world, capacity).inspect_err(|_| release(world, Some((block, HashPart::size(bits)))))?;
        }
        if self.has(flag::INTEGER_KEYS) && capacity > before {
            self.move_keys_to_array(world, before);
        }
        match self.hash_part() {
            Some(old) => {
                let is_positive =
                    |node: &Node| !node.value().is_nil() && node.key().as_integer().is_some_and(i64::is_positive);
                integer_keys |= self.has(flag::INTEGER_KEYS) && old.nodes().iter().any(is_positive);
                part.absorb(old);
            }
            None => self.for_each_keyed(world, insert),
        }
        world.announce_change(self.object());
        release(world, self.keyed_block());
        self.data().fields.set(Columns(part.nodes));
        self.data().room.set(bits);
        self.data().shape.set(ShapeId::DICTIONARY);
        self.set_flag(flag::INTEGER_KEYS, integer_keys);
        self.reordered(world);
        Ok(())
    }

    /// Moves the keys that an array grown from `before` now covers out of the hash part.
    pub(super) fn move_keys_to_array(self, world: &World, before: usize) {
        let Some(part) = self.hash_part() else { return };
        let take = |node: &Node| {
            let slot = array_slot(node.key()).filter(|slot| (before..self.capacity()).contains(slot));
            if let Some(slot) = slot.filter(|_| !node.value().is_nil()) {
                self.place_item(slot, node.value());
                node.set_value(Value::NIL);
            }
        };
        if part.nodes().len() < 4 * (self.capacity() - before) {
            part.nodes().iter().for_each(take);
        } else {
            (before as i64 + 1..=self.capacity() as i64).filter_map(|index| part.find(index.into())).for_each(take);
        }
        self.reordered(world);
    }
}
