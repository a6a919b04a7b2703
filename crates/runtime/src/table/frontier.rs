//! Where the first entry of a sizeable part is, so that `next(t)` does not cross the same empty stretch again and again.
//!
//! ```text
//! | the part | front | stores | a bit for each 8 slots | a bit for each word of those | … | one word |
//! ```
//!
//! The *front* only moves forwards, over slots that are empty. A slot behind it that gets a value sets its bit in a
//! tree of bitmaps, which gives the lowest such slot in logarithmic time. So a table serves as a worklist, whatever
//! keys are taken from it and put into it.
//!
//! A part keeps its frontier only while that pays. It starts one when a search crosses a long empty stretch, and
//! stops once so many stores have come without a search that they could pay for a search from the beginning.

use std::cell::Cell;

/// A part with no more slots than this has no frontier, and a shorter stretch does not start one.
pub(super) const SHORT_STRETCH: usize = 64;
const SLOTS_PER_BIT: usize = 8;
const SLOTS_PER_STORE: u32 = 16;
const WORD_BITS: usize = u64::BITS as usize;
/// Enough for 2^33 slots.
const MOST_LEVELS: usize = 5;

#[repr(C)]
struct Header {
    /// Every slot below this that has a value has its bit set.
    front: Cell<u32>,
    /// Since the last search.
    stores: Cell<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Frontier<'a> {
    header: &'a Header,
    /// The levels of the tree, from the leaves up, and a few spare words.
    words: &'a [Cell<u64>],
    leaves: usize,
}

/// An upper bound that is quick to work out, as the collector does for every part.
const fn words_for(slots: usize) -> usize {
    let leaves = slots / (SLOTS_PER_BIT * WORD_BITS);
    leaves + leaves / (WORD_BITS / 2) + MOST_LEVELS
}

impl<'a> Frontier<'a> {
    /// The bytes that follow a part of this many slots.
    #[inline(always)]
    pub const fn size(slots: usize) -> usize {
        if slots > SHORT_STRETCH { size_of::<Header>() + 8 * words_for(slots) } else { 0 }
    }

    /// Starts a frontier for a part that has no value below `front`.
    ///
    /// # Safety
    /// `address` is that of `size(slots)` aligned bytes, and the part is long enough for that not to be zero.
    pub unsafe fn start(address: usize, slots: usize, front: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            (address as *mut u8).write_bytes(0, Frontier::size(slots));
            Frontier::at(address, slots).header.front.set(front as u32);
        }
    }

    /// # Safety
    /// A frontier has been started there for this many slots, and its memory lasts for `'a`.
    #[inline(always)]
    pub unsafe fn at(address: usize, slots: usize) -> Frontier<'a> {
        let header = address as *const Header;
        let leaves = slots.div_ceil(SLOTS_PER_BIT * WORD_BITS);
        // SAFETY: the caller's promise.
        unsafe {
            let words = std::slice::from_raw_parts(header.add(1).cast(), words_for(slots));
            Frontier { header: &*header, words, leaves }
        }
    }

    /// Where each level starts among the words, from the leaves up.
    #[inline(always)]
    fn levels(self) -> impl Iterator<Item = usize> {
        let above = |&(start, words): &(usize, usize)| (words > 1).then(|| (start + words, words.div_ceil(WORD_BITS)));
        std::iter::successors(Some((0, self.leaves)), above).map(|(start, _)| start)
    }

    /// Notes that a slot has got a value. Returns whether the frontier is still worth keeping.
    #[inline]
    #[must_use]
    pub fn note(self, slot: usize) -> bool {
        let Header { front, stores } = self.header;
        if slot < front.get() as usize {
            let mut bit = slot / SLOTS_PER_BIT;
            for level in self.levels() {
                self.words[level + bit / WORD_BITS].update(|word| word | 1 << (bit % WORD_BITS));
                bit /= WORD_BITS;
            }
        }
        stores.set(stores.get() + 1);
        // Starting again means a search up to the front, and clearing the bitmaps.
        stores.get() <= front.get() / SLOTS_PER_STORE + self.leaves as u32
    }

    /// The first slot below `end` that has a value.
    #[inline]
    pub fn first(self, end: usize, has_value: impl Fn(usize) -> bool) -> Option<usize> {
        self.header.stores.set(0);
        while let Some(bit) = self.lowest_bit() {
            let start = bit * SLOTS_PER_BIT;
            if let Some(slot) = (start..end.min(start + SLOTS_PER_BIT)).find(|&slot| has_value(slot)) {
                return Some(slot);
            }
            self.clear(bit);
        }
        let front = self.header.front.get() as usize;
        let found = (front..end).find(|&slot| has_value(slot));
        self.header.front.set(found.unwrap_or(end.max(front)) as u32);
        found
    }

    #[inline]
    fn lowest_bit(self) -> Option<usize> {
        let mut levels = [0; MOST_LEVELS];
        let mut height = 0;
        for level in self.levels() {
            levels[height] = level;
            height += 1;
        }
        let mut bit = 0;
        for level in levels[..height].iter().rev() {
            let word = self.words[level + bit].get();
            if word == 0 {
                return None;
            }
            bit = bit * WORD_BITS + word.trailing_zeros() as usize;
        }
        Some(bit)
    }

    fn clear(self, mut bit: usize) {
        for level in self.levels() {
            let word = &self.words[level + bit / WORD_BITS];
            word.set(word.get() & !(1 << (bit % WORD_BITS)));
            if word.get() != 0 {
                break;
            }
            bit /= WORD_BITS;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_worklist_finds_its_first_slot_in_a_few_probes_at_any_size() {
        for slots in [65, 512, 513, 40_000, 3_000_000] {
            let mut random = fastrand::Rng::with_seed(slots as u64);
            let mut memory = vec![0_u64; Frontier::size(slots) / 8];
            let address = memory.as_mut_ptr() as usize;
            // SAFETY: the memory is of the right size, and outlives the frontier.
            let frontier = unsafe {
                Frontier::start(address, slots, slots - 1);
                Frontier::at(address, slots)
            };
            let mut live = BTreeSet::new();
            let probes = Cell::new(0);
            const STEPS: usize = 2000;
            for _ in 0..STEPS {
                for _ in 0..random.usize(..3) {
                    let slot = random.usize(..slots);
                    live.insert(slot);
                    assert!(frontier.note(slot));
                }
                let first = frontier.first(slots, |slot| {
                    probes.set(probes.get() + 1);
                    live.contains(&slot)
                });
                assert_eq!(first, live.pop_first());
            }
            assert!(probes.get() <= 2 * SLOTS_PER_BIT * STEPS, "{} probes among {slots} slots", probes.get());
        }
    }
}
