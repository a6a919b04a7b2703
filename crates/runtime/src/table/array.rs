//! The array part: the values for the keys `1..=capacity`, of which only the first `length` have been written.
//!
//! There may be holes below the length. An array of [`SKIPPING`] slots or more is followed by one word, which
//! says how many leading slots are known to be nil.

use super::{Columns, Table, flag, release};
use crate::heap::OutOfMemory;
use crate::value::{Slot, Tag, Value};
use crate::world::World;

pub(super) const MOST_ITEMS: usize = 1 << 31;
const SKIPPING: usize = 64;
/// Up to this size an array may be roomier than the reference's would be.
const GENEROUS: usize = 16;

fn doubled(capacity: usize) -> usize {
    (capacity + 1).next_power_of_two().max(4)
}

fn block_size(capacity: usize) -> usize {
    Columns::size(capacity) + if capacity >= SKIPPING { 8 } else { 0 }
}

impl<'a> Table<'a> {
    /// How many slots of the array part have been written. No later one holds a value.
    #[inline(always)]
    pub fn array_length(self) -> usize {
        self.data().length.get() as usize
    }

    #[inline(always)]
    pub fn capacity(self) -> usize {
        self.data().capacity.get() as usize
    }

    #[inline(always)]
    pub(crate) fn items(self) -> Columns {
        self.data().array.get()
    }

    /// The value for `index`, perhaps nil, if that is within the array's length.
    #[inline(always)]
    pub fn item(self, index: i64) -> Option<Value<'a>> {
        let slot = index.wrapping_sub(1) as u64;
        // SAFETY: the slot is within the length.
        (slot < self.array_length() as u64).then(|| unsafe { self.items().get(slot as usize) })
    }

    #[inline(always)]
    pub(super) fn array_block(self) -> Option<(usize, usize)> {
        let capacity = self.capacity();
        (capacity > 0 && !self.has(flag::INLINE_ARRAY)).then(|| (self.items().block(capacity), block_size(capacity)))
    }

    #[inline(always)]
    pub fn set_integer(self, world: &World, index: i64, value: Value<'_>) -> Result<(), OutOfMemory> {
        let (slot, length) = (index.wrapping_sub(1) as u64, self.array_length() as u64);
        if slot > self.capacity() as u64 {
            return self.set_integer_node(world, index, value);
        } else if slot > length || slot == self.capacity() as u64 || self.has(flag::SKIPS) {
            return self.set_integer_slowly(world, index, value);
        }
        if slot == length {
            if value.is_nil() {
                return Ok(());
            }
            self.data().length.set(length as u32 + 1);
        }
        // SAFETY: the slot is within the capacity.
        unsafe { self.items().set(slot as usize, value) };
        self.item_barrier(world, slot as usize, value);
        Ok(())
    }

    #[inline(never)]
    fn set_integer_node(self, world: &World, index: i64, value: Value<'_>) -> Result<(), OutOfMemory> {
        self.set_node(world, index.into(), value)
    }

    #[inline(never)]
    fn set_integer_slowly(self, world: &World, index: i64, value: Value<'_>) -> Result<(), OutOfMemory> {
        let (slot, length, capacity) = (index as usize - 1, self.array_length(), self.capacity());
        if slot == capacity {
            if value.is_nil() || !self.would_append(index) {
                return self.set_any_node(world, index.into(), value);
            }
            self.reserve_array(world, doubled(capacity))?;
        } else if slot >= length && value.is_nil() {
            return Ok(());
        } else if slot > length && capacity <= GENEROUS {
            // Room that was only a guess must not make `#` leap a gap that the reference's would stop at.
            let earned = if length == 0 { 0 } else { length.next_power_of_two() };
            if slot >= earned {
                self.resize_array(world, earned)?;
                return self.set_integer(world, index, value);
            }
        }
        self.place_item(slot, value);
        self.item_barrier(world, slot, value);
        Ok(())
    }

    /// Whether a value for `index` would make the array one longer. A full array doubles at once for that, but
    /// one with holes waits for a rehash to weigh it.
    pub fn would_append(self, index: i64) -> bool {
        let length = self.array_length();
        // SAFETY: the tags are within the length.
        let is_full = || length < MOST_ITEMS && memchr::memchr(0, unsafe { self.items().tags(0, length) }).is_none();
        // Only a new key may move others, since a traversal is free to assign to those that are present. Nor may
        // room that is a guess take in keys from beyond a gap.
        let disturbs_keys = || {
            let reaches_keys = || (index + 1..=doubled(length) as i64).any(|key| !self.get_integer(key).is_nil());
            self.find_node(index.into()).is_some() || (doubled(length) <= GENEROUS && reaches_keys())
        };
        index == length as i64 + 1
            && (length < self.capacity() || (!(self.has(flag::INTEGER_KEYS) && disturbs_keys()) && is_full()))
    }

    /// Whether filling a hole in the array part takes more than a store.
    pub fn skips_holes(self) -> bool {
        self.has(flag::SKIPS)
    }

    /// Writes a slot within the capacity, with no barrier.
    pub(super) fn place_item(self, slot: usize, value: Value<'_>) {
        assert!(slot < self.capacity());
        self.extend_to(slot + 1);
        if !value.is_nil() && slot < self.leading_nils() {
            self.set_leading_nils(slot);
        }
        // SAFETY: the slot is within the capacity.
        unsafe { self.items().set(slot, value) };
    }

    /// Makes the array at least this long, within its capacity.
    #[inline]
    pub(crate) fn extend_to(self, length: usize) {
        assert!(length <= self.capacity());
        if length > self.array_length() {
            // SAFETY: the slots are within the capacity.
            unsafe { self.items().clear(self.array_length(), length) };
            self.data().length.set(length as u32);
        }
    }

    /// Stores a run of values, nils and all, under the keys after `offset`, as a constructor does.
    pub(crate) fn set_items(self, world: &World, offset: usize, values: &[Slot]) -> Result<(), OutOfMemory> {
        let end = offset + values.len();
        self.reserve_array(world, end)?;
        self.extend_to(offset);
        // SAFETY: the slots are within the capacity.
        values.iter().zip(offset..).for_each(|(value, slot)| unsafe { self.items().set(slot, value.get()) });
        self.data().length.set(self.array_length().max(end) as u32);
        self.set_flag(flag::SKIPS, false);
        self.range_barrier(world, offset, end);
        Ok(())
    }

    /// Gives the array part room for the keys up to `capacity`.
    #[inline]
    pub fn reserve_array(self, world: &World, capacity: usize) -> Result<(), OutOfMemory> {
        let before = self.capacity();
        if capacity > before {
            self.resize_array(world, capacity)?;
            if self.has(flag::INTEGER_KEYS) {
                self.move_keys_to_array(world, before);
            }
        }
        Ok(())
    }

    /// Changes the capacity, dropping whatever is beyond it.
    pub(super) fn resize_array(self, world: &World, capacity: usize) -> Result<(), OutOfMemory> {
        if capacity > MOST_ITEMS {
            return Err(OutOfMemory);
        }
        let length = self.array_length().min(capacity);
        let mut items = Columns(0);
        if capacity > 0 {
            items = Columns::in_block(world.heap.allocate_storage(self.object(), block_size(capacity))?, capacity);
            // SAFETY: both hold at least `length` slots.
            unsafe { self.items().copy(0, items, 0, length) };
        }
        release(world, self.array_block());
        self.data().array.set(items);
        self.data().capacity.set(capacity as u32);
        self.data().length.set(length as u32);
        self.set_flag(flag::INLINE_ARRAY | flag::SKIPS, false);
        Ok(())
    }

    pub(super) fn leading_nils(self) -> usize {
        // SAFETY: the flag says that the word after the array has been written.
        if self.has(flag::SKIPS) { unsafe { self.items().payload_pointer(self.capacity()).read() as usize } } else { 0 }
    }

    pub(super) fn set_leading_nils(self, count: usize) {
        let worthwhile = count >= SKIPPING && count <= self.capacity();
        self.set_flag(flag::SKIPS, worthwhile);
        if worthwhile {
            // SAFETY: an array this large is followed by the word.
            unsafe { self.items().payload_pointer(self.capacity()).write(count as u64) };
        }
    }

    /// Copies `count` items from the key `from` to the key `to` of `target`, as if through a temporary.
    /// Does nothing and returns `false` unless both ranges are within their arrays' lengths.
    #[inline]
    pub fn copy_items(self, world: &World, from: i64, target: Table<'_>, to: i64, count: usize) -> bool {
        let fits = |key: i64, length: usize| key >= 1 && count <= length && key as u64 - 1 <= (length - count) as u64;
        if !fits(from, self.array_length()) || !fits(to, target.array_length()) {
            return false;
        }
        let (from, to) = (from as usize - 1, to as usize - 1);
        // SAFETY: both ranges are within the lengths.
        unsafe { self.items().copy(from, target.items(), to, count) };
        target.set_flag(flag::SKIPS, false);
        target.range_barrier(world, to, to + count);
        true
    }

    /// The border, if the array's length is plainly one.
    #[inline(always)]
    pub(crate) fn obvious_border(self) -> Option<usize> {
        let length = self.array_length();
        // SAFETY: the slot is within the length.
        let ends_with_value = length == 0 || unsafe { self.items().tag(length - 1) } != Tag::Nil;
        (ends_with_value && !self.has(flag::INTEGER_KEYS)).then_some(length)
    }

    /// What `#` gives without a metamethod.
    #[inline(always)]
    pub fn border(self) -> i64 {
        self.obvious_border().map_or_else(|| self.search_border(), |border| border as i64)
    }

    #[inline(never)]
    fn search_border(self) -> i64 {
        let has_value = |key: i64| !self.get_integer(key).is_nil();
        let length = self.array_length() as i64;
        if length > 0 && !has_value(length) {
            // SAFETY: the tags are within the length.
            let tags = unsafe { self.items().tags(0, length as usize) };
            let last = length - tags.iter().take_while(|&&tag| tag == Tag::Nil as u8).count() as i64;
            // For a constructor with holes, this is the border that the reference finds.
            let border = if last == length - 1 || length > 256 { last } else { bisect(0, length, has_value) };
            if border == last {
                self.data().length.set(last as u32);
            }
            return border;
        }
        if length < self.capacity() as i64 || !has_value(length + 1) {
            return length;
        }
        // A few keys at the powers of two must not yield a border that a loop up to it would never reach.
        let plausible = length + self.hash_part().map_or(0, |part| part.nodes().len() as i64) + (1 << 16);
        let mut present = length + 1;
        loop {
            let next = present * 2;
            if !has_value(next) {
                return bisect(present, next, has_value);
            }
            if next > plausible {
                return (length + 1..).find(|&key| !has_value(key + 1)).unwrap_or(length);
            }
            present = next;
        }
    }
}

/// A border between a key that has a value, or is zero, and one that has none.
fn bisect(mut present: i64, mut absent: i64, has_value: impl Fn(i64) -> bool) -> i64 {
    while absent - present > 1 {
        let middle = present + (absent - present) / 2;
        *(if has_value(middle) { &mut present } else { &mut absent }) = middle;
    }
    present
}
